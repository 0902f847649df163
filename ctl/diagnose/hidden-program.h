/* Compares what a search of PATH finds on the host with what it finds in a sandbox. */
#pragma once

#include "diagnose/path-state.h"

struct hidden_program {
	char *directory;   /* as PATH spells it */
	char *path;        /* what the host would run */
	char *replacement; /* what the sandbox runs in its place, or NULL */
};

#define _cleanup_hidden_program_ _cleanup_(hidden_program_clear)

/* The absolute directories of the session's PATH, in order and with repeats. */
void search_path_split(const struct spec *spec, struct strings *out);
/* How many of those directories the sandbox searches for `name`. */
size_t search_path_depth(const struct path_context *context, const struct strings *directories, const char *name);
/* Whether the host's program of that name is out of the sandbox's reach. `ret` is set only then. */
bool hidden_program_find(const struct path_context *context, const char *name, struct hidden_program *ret);
/* The same for each program in one directory of PATH: first the names that have a replacement, then the others. */
void hidden_programs_in(const struct path_context *context, const char *directory, struct strings *out);
void hidden_program_clear(struct hidden_program *program);
