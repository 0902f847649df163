/* A machine that exists only as a table, and translations of bubblewrap's command line on it. The fuzzer uses it too.
 */
#pragma once

#include "policy/load.h"
#include "wrap/translate.h"

struct made_up_file {
	const char *path;
	enum file_type type;
	const char *target; /* of a link: absolute, and free of links */
};

/* Ends with an empty entry. Descriptor 3 is empty, 4 holds options, and 5 is /box/work. */
extern const struct made_up_file made_up_files[];

struct made_up_call {
	struct strings words;
	struct command_line line;
	struct translation translation;
	struct strings mounts; /* bubblewrap's options for them, without the layout's. View N is mounted at "@N". */
};

#define _cleanup_made_up_call_ _cleanup_(made_up_call_clear)

/* `line` is split at spaces. `policy` is the text of a valid policy file. Clear `ret` after a failure too. */
int made_up_translate(const char *line, const char *policy, struct made_up_call *ret, struct error *err);
void made_up_call_clear(struct made_up_call *call);
/* The state directory is /box/own. `mount_points` may be NULL. */
struct rules *made_up_rules(json_t *policy, json_t *mount_points);
