/* Reads bubblewrap's command line, as its version 0.12 does. An option that is not known here is refused. */
#pragma once

#include "base/error.h"
#include "wrap/machine.h"

enum option_kind {
	OPTION_OTHER,     /* it has nothing to do with files, and is passed on */
	OPTION_NAMESPACE, /* the same, but it needs the caller's own user namespace */
	OPTION_PRINT,     /* --help and --version */
	OPTION_ARGS,
	OPTION_PERMS,
	OPTION_SIZE,
	OPTION_OVERLAY_SOURCE,
	/* For these the last value is a path in the sandbox. */
	OPTION_BIND,
	OPTION_TMPFS,
	OPTION_FILESYSTEM, /* a new one of another type */
	OPTION_OVERLAY,
	OPTION_DATA,
	OPTION_DIRECTORY,
	OPTION_FILE,
	OPTION_LINK,
	OPTION_CHMOD,
	OPTION_REMOUNT,
};

struct bwrap_option {
	const char *name;
	enum option_kind kind;
	unsigned value_count;
	bool read_only;
	bool optional; /* it does nothing if its source is missing */
	bool devices;
	bool takes_fd; /* as its first value */
};

/* One use of an option, with those before it that only modify it. */
struct argument {
	const struct bwrap_option *option;
	const char *values[3];
	int fd; /* -1 unless the option `takes_fd` */
	const char *perms, *size;
	struct strings layers; /* of --overlay-src */
};

struct command_line {
	struct argument *arguments;
	size_t count;
	char *const *program;      /* ends with NULL, and may be empty */
	const char *print;         /* an OPTION_PRINT, at which reading stopped */
	struct strings from_files; /* what --args has supplied */
};

#define _cleanup_command_line_ _cleanup_(command_line_clear)

/* `argv` starts after the program's name, and must outlive `ret`, which has to be cleared after a failure too. */
int command_line_parse(char *const *argv, const struct machine *machine, struct command_line *ret, struct error *err);
void command_line_clear(struct command_line *line);

bool command_line_has(const struct command_line *line, const char *option);
/* The value that the variable has in the sandbox, if it has `inherited` outside. Either may be NULL. */
const char *command_line_variable(const struct command_line *line, const char *name, const char *inherited);

/* Its path in the sandbox, or NULL if the option has none. */
const char *argument_destination(const struct argument *argument);
/* Appends its words. Unless NULL, `destination` takes the place of its own. */
void argument_to_words(const struct argument *argument, const char *destination, struct strings *out);
/* Fails with WRAP_UNSUPPORTED, and names the option and its destination. */
int argument_refuse(const struct argument *argument, struct error *err, const char *format, ...) _printf_(3, 4);
