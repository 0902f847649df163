#include "commands/table.h"

/* clang-format off */
#define COMMANDS(TASK, X) \
	TASK("Run a command in a sandbox") \
	X(run) \
	X(wrap) \
	X(start) \
	X(stop) \
	X(exec) \
	TASK("Write a policy") \
	X(init) \
	X(import) \
	X(check) \
	X(policy) \
	TASK("See what sessions do") \
	X(list) \
	X(status) \
	X(log) \
	X(explain) \
	TASK("Change what a session may do") \
	X(grant) \
	X(revoke) \
	X(suggest) \
	X(update) \
	TASK("Review a session's work") \
	X(reads) \
	X(changes) \
	X(undo) \
	X(collect) \
	TASK("Use a view in a sandbox of your own") \
	X(open) \
	X(bind_args) \
	X(sync) \
	X(close) \
	TASK("Prove how your own processes were started") \
	X(gen_decide) \
	X(gen_begin) \
	X(gen_commit) \
	X(gen_wait) \
	X(gen_clear) \
	X(gen_list) \
	TASK("Approve launchers") \
	X(pin_add) \
	X(pin_check) \
	X(pin_stage) \
	X(pin_promote) \
	X(pin_rollback) \
	X(pin_list) \
	TASK("Maintain the machine") \
	X(doctor) \
	X(restart) \
	X(prune) \
	X(metrics) \
	X(bundle)
/* clang-format on */

#define SKIP(heading)
#define DECLARE(name) extern const struct command command_##name;
#define ENTRY(name) &command_##name,
#define HEADING_LINE(text) {.heading = (text)},
#define COMMAND_LINE(name) {.command = &command_##name},

COMMANDS(SKIP, DECLARE)

const struct command *const commands[] = {COMMANDS(SKIP, ENTRY) NULL};
const struct overview_line command_overview[] = {COMMANDS(HEADING_LINE, COMMAND_LINE){0}};
