/* What a command of isoctl is, and how it is called. Each is one file, and one line in commands/table.c. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/json.h"

#define OPTION_LIMIT 20
#define ANY_NUMBER (-1)

struct flag {
	const char *name;
	char letter;       /* or 0 */
	const char *value; /* its name in the help; NULL if it takes none */
	const char *help;
	bool repeats, required;
};

struct call {
	const struct command *command;
	char **arguments; /* what is not an option */
	int argument_count;
	char **program; /* for a command that `takes_program`; ends with NULL */
	bool json;
	struct strings values[OPTION_LIMIT]; /* by position in the command's flags */
	struct error err;
};

struct command {
	const char *name; /* two words for a subcommand */
	const char *usage, *summary;
	const char *details;      /* may be NULL */
	const struct flag *flags; /* ends with an empty entry; may be NULL */
	int least, most;          /* arguments */
	bool takes_program;       /* the arguments end in "-- CMD..." */
	bool passes_status; /* it exits with a program's status; so it has no --json, and its own failures are 125 */
	bool prints_lines;  /* with --json, one value on each line; an error is one too */
	/* Returns the exit status, or a negative value with call->err set. */
	int (*run)(struct call *call);
	/* In the place of `run`: the program in libexec that has it, to keep its libraries out of isoctl's start. */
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
bool command_wants_json(int argc, char **argv);
/* How many words of `argv` name the command, or 0. */
int command_match(const struct command *command, char **argv);
