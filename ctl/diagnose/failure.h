/* Lists the ways in which the sandbox may have made a command fail, the likeliest first. It changes nothing. */
#pragma once

#include "diagnose/path-state.h"

struct failed_run {
	const struct path_context *context;
	const char *command; /* what was looked for on PATH, or NULL for a launcher */
	char *const *argv;
	const char *directory;
	int status;
	const json_t *refusals;         /* of this run, oldest first */
	const struct strings *searched; /* the directories of PATH in which a child of the command was refused */
};

struct failure {
	struct strings causes;             /* one line for each */
	struct strings probes;             /* paths that the host has, and that programs almost always do without */
	struct strings search_directories; /* hidden ones on PATH, with no sign that a program in them was wanted */
	struct strings wanted;             /* the hidden programs that the command mentions */
	bool wants_dev_profile;
};

#define _cleanup_failure_ _cleanup_(failure_clear)

void failure_explain(const struct failed_run *run, struct failure *ret);
/* "a, b, c, d and 2 more" */
char *failure_join(const struct strings *names);
void failure_clear(struct failure *failure);
