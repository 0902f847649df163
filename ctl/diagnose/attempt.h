/*
 * Simulates one open() under one spec, and keeps the rules and mounts that the result points into. No view is mounted.
 */
#pragma once

#include "diagnose/path-walk.h"

struct question {
	const char *path; /* absolute */
	bool write;
	bool sandbox; /* asked from inside `run`, and not on the bare mount */
};

struct attempt {
	struct question question;
	struct rules *rules;
	struct layout layout;
	struct walk walk;
};

#define _cleanup_attempt_ _cleanup_(attempt_clear)

/* Fails where the sandbox could not be made. `ret` must be cleared after a failure too. */
int attempt_run(const struct spec *spec, struct question question, struct attempt *ret, struct error *err);
void attempt_clear(struct attempt *attempt);
/* The negative errno with which a sandbox would refuse the way to a program. 0 also if there can be no sandbox. */
int attempt_program(const struct spec *spec, const char *path);
/* The same for chdir(). */
int attempt_directory(const struct spec *spec, const char *path);
