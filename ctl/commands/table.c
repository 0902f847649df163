#include "commands/table.h"

/* clang-format off */
#define COMMANDS(X) \
	X(run) \
	X(open) \
	X(close) \
	X(list) \
	X(status) \
	X(update) \
	X(sync) \
	X(bind_args) \
	X(collect) \
	X(restart) \
	X(log) \
	X(explain) \
	X(check) \
	X(policy) \
	X(suggest) \
	X(init) \
	X(import) \
	X(start) \
	X(stop) \
	X(gen_decide) \
	X(gen_begin) \
	X(gen_commit) \
	X(gen_wait) \
	X(gen_clear) \
	X(gen_list) \
	X(pin_add) \
	X(pin_check) \
	X(pin_stage) \
	X(pin_promote) \
	X(pin_rollback) \
	X(pin_list) \
	X(prune) \
	X(metrics) \
	X(doctor) \
	X(bundle)
/* clang-format on */

#define DECLARE(name) extern const struct command command_##name;
#define ENTRY(name) &command_##name,

COMMANDS(DECLARE)

const struct command *const commands[] = {COMMANDS(ENTRY) NULL};
