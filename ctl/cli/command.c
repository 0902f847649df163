#include "cli/command.h"

#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/kernel.h"
#include "base/text.h"
#include "cli/help.h"
#include "cli/output.h"

/* As in env(1) and timeout(1): isoctl failed, not the program that it was asked to run. */
#define EXIT_ISOCTL_FAILED 125

enum {
	FIRST_FLAG = 256,
	FLAG_JSON = FIRST_FLAG + OPTION_LIMIT
};

/* For out_of_memory(), which takes no arguments. */
static struct {
	const struct command *command;
	bool json;
} running;

static size_t flag_count(const struct command *command)
{
	size_t count = 0;

	while (command->flags && command->flags[count].name)
		count++;
	return count;
}

const struct strings *call_options(const struct call *call, const char *name)
{
	static const struct strings none;

	for (size_t i = 0; i < flag_count(call->command); i++)
		if (!strcmp(call->command->flags[i].name, name))
			return &call->values[i];
	return &none;
}

const char *call_option(const struct call *call, const char *name)
{
	const struct strings *values = call_options(call, name);

	return values->count ? values->items[values->count - 1] : NULL;
}

int call_usage(struct call *call, const char *format, ...)
{
	_cleanup_buffer_ struct buffer message = {0};
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&message, format, arguments);
	va_end(arguments);
	error_set(&call->err, ERR_USAGE, "%s", message.data);
	return error_hint(&call->err, "usage: isoctl %s%s%s; see isoctl %s --help", call->command->name,
			  *call->command->usage ? " " : "", call->command->usage, call->command->name);
}

static int unknown_option(struct call *call, const struct option *options, const char *word)
{
	_cleanup_free_ char *name = xstrndup(word, strcspn(word, "="));
	const char *known[OPTION_LIMIT + 3] = {0}, *suggestion;

	if (call->command->forwards_exit_status && text_equal(name, "--json"))
		return call_usage(call, "%s has no --json, because its output is the command's own",
				  call->command->name);
	for (size_t i = 0; options[i].name; i++)
		known[i] = options[i].name;
	suggestion = text_after(name, "--") ? text_near(name + 2, known) : NULL;
	if (!suggestion)
		return call_usage(call, "unknown option %s", word);
	if (text_equal(suggestion, name + 2))
		return call_usage(call, "%s takes no value", name);
	return call_usage(call, "unknown option %s; did you mean --%s?", word, suggestion);
}

static void build_getopt_tables(const struct command *command, struct option *options, struct buffer *optstring)
{
	size_t count = flag_count(command);

	/* "-" stops getopt_long() from permuting argv, so the options of a program to run are left alone. */
	buffer_add(optstring, "-:h");
	for (size_t i = 0; i < count; i++) {
		const struct flag *flag = &command->flags[i];

		options[i] = (struct option){flag->name, flag->value ? required_argument : no_argument, NULL,
					     flag->letter ? flag->letter : FIRST_FLAG + (int)i};
		if (flag->letter)
			buffer_printf(optstring, "%c%s", flag->letter, flag->value ? ":" : "");
	}
	options[count++] = (struct option){"help", no_argument, NULL, 'h'};
	if (!command->forwards_exit_status)
		options[count] = (struct option){"json", no_argument, NULL, FLAG_JSON};
}

static int record_option(struct call *call, const struct option *options, int code)
{
	size_t i = 0;

	while (options[i].val != code)
		i++;
	if (call->values[i].count && call->command->flags[i].value && !call->command->flags[i].repeats)
		return call_usage(call, "--%s can be given only once", options[i].name);
	strings_add(&call->values[i], call->command->flags[i].value ? optarg : "");
	return 0;
}

/* Names the first missing argument. A usage string starts with the names of the required ones. */
static int missing_argument(struct call *call)
{
	const char *name = call->command->usage;

	for (int i = 0; i < call->argument_count && strchr(name, ' '); i++)
		name = strchr(name, ' ') + 1;
	if (text_after(name, "ID"))
		return call_usage(call, "%s needs a session's ID; isoctl list shows them", call->command->name);
	return call_usage(call, "%s needs %.*s", call->command->name, (int)strcspn(name, " "), name);
}

static int check_required(struct call *call)
{
	const struct command *command = call->command;

	if (call->argument_count < command->min_arguments)
		return missing_argument(call);
	if (command->max_arguments != ANY_NUMBER && call->argument_count > command->max_arguments)
		return call_usage(call, "unexpected argument %s", call->arguments[command->max_arguments]);
	for (size_t i = 0; i < flag_count(command); i++)
		if (command->flags[i].required && !call->values[i].count)
			return call_usage(call, "%s needs --%s", command->name, command->flags[i].name);
	return 0;
}

/* Returns 1 if help was asked for. */
static int parse(struct call *call, int argc, char **argv)
{
	const struct command *command = call->command;
	struct option options[OPTION_LIMIT + 3] = {0};
	_cleanup_buffer_ struct buffer optstring = {0};

	build_getopt_tables(command, options, &optstring);
	for (int code, word = 1; (code = getopt_long(argc, argv, optstring.data, options, NULL)) != -1; word = optind) {
		if (code == 'h')
			return 1;
		if (code == '?' || code == ':')
			return code == ':' ? call_usage(call, "%s needs a value", argv[word])
					   : unknown_option(call, options, argv[word]);
		if (code == 1 && command->takes_program && call->argument_count == command->max_arguments) {
			optind--;
			break;
		}
		if (code == 1)
			call->arguments[call->argument_count++] = optarg;
		else if (code == FLAG_JSON)
			call->json = true;
		else if (record_option(call, options, code) < 0)
			return -1;
	}
	while (!command->takes_program && optind < argc)
		call->arguments[call->argument_count++] = argv[optind++];
	call->program = argv + optind;
	return check_required(call);
}

int command_match(const struct command *command, char **argv)
{
	const char *rest = text_after(command->name, argv[0]);

	if (!rest || !*argv[0])
		return 0;
	return !*rest ? 1 : *rest == ' ' && text_equal(rest + 1, argv[1]) ? 2 : 0;
}

bool command_wants_json(int argc, char **argv)
{
	for (int i = 0; i < argc && strcmp(argv[i], "--") != 0; i++)
		if (!strcmp(argv[i], "--json"))
			return true;
	return false;
}

int command_fail(const struct command *command, bool json, const struct error *err)
{
	bool forwards_exit_status = command && command->forwards_exit_status;

	if (json && command && command->prints_json_lines) {
		_cleanup_json_ json_t *line = json_pack("{s:o}", "error", error_to_json(err));

		output_json_line(line);
		json = false;
	}
	output_error(err, json && !forwards_exit_status);
	return forwards_exit_status && error_status(err->code) < EXIT_ISOCTL_FAILED ? EXIT_ISOCTL_FAILED
										    : error_status(err->code);
}

static void out_of_memory(void)
{
	if (running.json)
		puts("{\"error\":{\"code\":\"OUT_OF_RESOURCES\",\"message\":\"out of memory\",\"hint\":\"free some "
		     "memory, and try again\"}}");
	fputs("isoctl: OUT_OF_RESOURCES: out of memory\nhint: free some memory, and try again\n", stderr);
	fflush(stdout);
	_exit(running.command->forwards_exit_status ? EXIT_ISOCTL_FAILED : error_status(ERR_OUT_OF_RESOURCES));
}

/*
 * Opens /dev/null on a closed stdin, stdout or stderr. Otherwise the next file opened would get that number, and be
 * printed to, or inherited by a session.
 */
static void fill_standard_descriptors(void)
{
	for (int fd = 0; fd < 3; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			_exit(error_status(ERR_IO_FAILED));
}

int command_main(const struct command *command, int (*run)(struct call *call), int argc, char **argv)
{
	struct call call = {.command = command};
	int r;

	running.command = command;
	running.json = !command->forwards_exit_status && command_wants_json(argc, argv);
	alloc_init(out_of_memory);
	fill_standard_descriptors();
	/* With an inherited SIG_IGN, the kernel would reap our children and waitpid() would fail. */
	signal(SIGCHLD, SIG_DFL);
	error_catch_size_limit();
	call.arguments = xcalloc((size_t)argc + 1, sizeof(char *));
	r = parse(&call, argc, argv);
	if (r < 0)
		call.json = running.json;
	if (r == 1)
		help_command(command);
	if (r == 0 && !command->runs_on_any_kernel)
		r = kernel_check(&call.err);
	r = r == 0 ? run(&call) : r == 1 ? 0 : r;
	if (r >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
		r = error_set_errno(&call.err, ERR_IO_FAILED, errno, "cannot write the output");
	if (r < 0)
		r = command_fail(command, call.json, &call.err);
	for (size_t i = 0; i < OPTION_LIMIT; i++)
		strings_free(&call.values[i]);
	error_clear(&call.err);
	free(call.arguments);
	return r;
}
