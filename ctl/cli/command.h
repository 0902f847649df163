/*
 * Describes the commands of isoctl, and runs one. A command is one file and one line in commands/table.c. Option
 * parsing, --help and completion all come from its `struct command`, so they cannot disagree. A command only sets
 * call->err; the error is printed here, once.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/json.h"
#include "store/sessions.h"

#define OPTION_LIMIT 20
#define ANY_NUMBER (-1)

struct flag {
	const char *name;
	char letter;       /* the short option, or 0 */
	const char *value; /* the value's name in the help, such as "FILE"; NULL if it takes none */
	const char *help;
	bool repeats, required;
};

/* One invocation of a command: its parsed command line, and its error. */
struct call {
	const struct command *command;
	char **arguments; /* the positional arguments */
	int argument_count;
	char **program; /* for a command that `takes_program`; ends with NULL */
	bool json;
	struct strings values[OPTION_LIMIT]; /* by position in the command's flags */
	struct error err;
};

struct command {
	const char *name; /* two words for a subcommand */
	const char *usage, *summary;
	const char *details;              /* may be NULL */
	const struct flag *flags;         /* ends with an empty entry; may be NULL */
	int min_arguments, max_arguments; /* the maximum may be ANY_NUMBER */
	enum session_set sessions;        /* those that completion offers for ID */
	bool needs_sandbox;               /* and of those, only the ones that have a sandbox */
	bool takes_program;               /* the arguments end in "-- CMD..." */
	bool forwards_exit_status;        /* of that program; so it has no --json, and its own failures are 125 */
	bool prints_json_lines;           /* with --json, each value, and an error, takes one line */
	bool runs_on_any_kernel;          /* because it reports what is wrong with the machine */
	/* Returns the exit status, or a negative value with call->err set. */
	int (*run)(struct call *call);
	/* Instead of `run`: a program in libexec to execute, so that isoctl need not load its libraries. */
	const char *helper;
};

/* The option's last value ("" if it takes none), or NULL if it was not given. */
const char *call_option(const struct call *call, const char *name);
const struct strings *call_options(const struct call *call, const char *name);
/* A USAGE error that points to the command's help. */
int call_usage(struct call *call, const char *format, ...) _printf_(2, 3);

/* Parses the words after the command's name, runs it and prints its error. For main(), here and in a helper. */
int command_main(const struct command *command, int (*run)(struct call *call), int argc, char **argv);
/* Prints the error, and returns the exit status for it. `command` may be NULL. */
int command_fail(const struct command *command, bool json, const struct error *err);
/* Looks for --json without parsing, so that a usage error can be printed as JSON too. */
bool command_wants_json(int argc, char **argv);
/* How many words at the start of `argv` spell the command's name: 1, 2, or 0 if they do not match. */
int command_match(const struct command *command, char **argv);
