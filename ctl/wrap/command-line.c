#include "wrap/command-line.h"

#include <limits.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"

/* bubblewrap's own. */
#define WORD_LIMIT 9000

static const struct bwrap_option options[] = {
	{"--bind", OPTION_BIND, 2},
	{"--bind-try", OPTION_BIND, 2, .optional = true},
	{"--bind-fd", OPTION_BIND, 2, .takes_fd = true},
	{"--ro-bind", OPTION_BIND, 2, .read_only = true},
	{"--ro-bind-try", OPTION_BIND, 2, .read_only = true, .optional = true},
	{"--ro-bind-fd", OPTION_BIND, 2, .read_only = true, .takes_fd = true},
	{"--dev-bind", OPTION_BIND, 2, .devices = true},
	{"--dev-bind-try", OPTION_BIND, 2, .optional = true, .devices = true},
	{"--tmpfs", OPTION_TMPFS, 1},
	{"--proc", OPTION_FILESYSTEM, 1},
	{"--dev", OPTION_FILESYSTEM, 1},
	{"--mqueue", OPTION_FILESYSTEM, 1},
	{"--overlay", OPTION_OVERLAY, 3},
	{"--tmp-overlay", OPTION_OVERLAY, 1},
	{"--ro-overlay", OPTION_OVERLAY, 1},
	{"--bind-data", OPTION_DATA, 2, .takes_fd = true},
	{"--ro-bind-data", OPTION_DATA, 2, .read_only = true, .takes_fd = true},
	{"--dir", OPTION_DIRECTORY, 1},
	{"--file", OPTION_FILE, 2, .takes_fd = true},
	{"--symlink", OPTION_LINK, 2},
	{"--chmod", OPTION_CHMOD, 2},
	{"--remount-ro", OPTION_REMOUNT, 1},
	{"--perms", OPTION_PERMS, 1},
	{"--size", OPTION_SIZE, 1},
	{"--overlay-src", OPTION_OVERLAY_SOURCE, 1},
	{"--args", OPTION_ARGS, 1, .takes_fd = true},
	{"--help", OPTION_PRINT},
	{"--version", OPTION_PRINT},
	{"--userns", OPTION_NAMESPACE, 1},
	{"--userns2", OPTION_NAMESPACE, 1},
	{"--userns-block-fd", OPTION_NAMESPACE, 1},
	{"--pidns", OPTION_NAMESPACE, 1},
	{"--add-seccomp-fd", OPTION_OTHER, 1},
	{"--argv0", OPTION_OTHER, 1},
	{"--as-pid-1"},
	{"--assert-userns-disabled"},
	{"--block-fd", OPTION_OTHER, 1},
	{"--cap-add", OPTION_OTHER, 1},
	{"--cap-drop", OPTION_OTHER, 1},
	{"--chdir", OPTION_OTHER, 1},
	{"--clearenv"},
	{"--die-with-parent"},
	{"--disable-userns"},
	{"--exec-label", OPTION_OTHER, 1},
	{"--file-label", OPTION_OTHER, 1},
	{"--gid", OPTION_OTHER, 1},
	{"--hostname", OPTION_OTHER, 1},
	{"--info-fd", OPTION_OTHER, 1},
	{"--json-status-fd", OPTION_OTHER, 1},
	{"--level-prefix"},
	{"--lock-file", OPTION_OTHER, 1},
	{"--new-session"},
	{"--not-a-security-boundary"},
	{"--seccomp", OPTION_OTHER, 1},
	{"--setenv", OPTION_OTHER, 2},
	{"--share-net"},
	{"--sync-fd", OPTION_OTHER, 1},
	{"--uid", OPTION_OTHER, 1},
	{"--unsetenv", OPTION_OTHER, 1},
	{"--unshare-all"},
	{"--unshare-cgroup"},
	{"--unshare-cgroup-try"},
	{"--unshare-ipc"},
	{"--unshare-net"},
	{"--unshare-pid"},
	{"--unshare-user"},
	{"--unshare-user-try"},
	{"--unshare-uts"},
};

struct parser {
	const struct machine *machine;
	struct command_line *line;
	struct argument next; /* it collects --perms, --size and --overlay-src */
	size_t word_count;
	struct error *err;
};

static int misused(struct parser *parser, const char *name, const char *problem)
{
	error_set(parser->err, ERR_USAGE, "%s %s", name, problem);
	return error_hint(parser->err, "see bwrap --help");
}

static int read_option(struct parser *parser, char *const *words)
{
	struct argument *next = &parser->next;
	uint64_t fd = 0;

	next->option = NULL;
	for (size_t i = 0; !next->option && i < COUNT_OF(options); i++)
		if (text_equal(options[i].name, words[0]))
			next->option = &options[i];
	if (!next->option) {
		error_set(parser->err, ERR_WRAP_UNSUPPORTED, "%.100s is not an option of bubblewrap that isoview knows",
			  words[0]);
		error_detail(parser->err, "option", json_text(words[0]));
		return -1;
	}
	memset(next->values, 0, sizeof(next->values));
	for (unsigned i = 0; i < next->option->value_count; i++)
		if (!(next->values[i] = words[1 + i]))
			return misused(parser, words[0], "lacks a value");
	if (next->option->takes_fd && text_to_number(words[1], INT_MAX, &fd) < 0)
		return misused(parser, words[0], "takes the number of a descriptor");
	next->fd = next->option->takes_fd ? (int)fd : -1;
	parser->word_count += 1 + next->option->value_count;
	return parser->word_count > WORD_LIMIT ? misused(parser, words[0], "comes after more than 9000 arguments") : 0;
}

/* `kind` is that of the option that follows the modifiers. */
static int check_modifiers(struct parser *parser, enum option_kind kind)
{
	const struct argument *next = &parser->next;

	if (next->perms && kind != OPTION_SIZE && kind != OPTION_TMPFS && kind != OPTION_DATA &&
	    kind != OPTION_DIRECTORY && kind != OPTION_FILE)
		return misused(parser, "--perms", "must be followed by an option that makes a file");
	if (next->size && kind != OPTION_PERMS && kind != OPTION_TMPFS)
		return misused(parser, "--size", "must be followed by --tmpfs");
	if (next->layers.count && kind != OPTION_OVERLAY_SOURCE && kind != OPTION_OVERLAY)
		return misused(parser, "--overlay-src", "must be followed by an overlay");
	return 0;
}

static int parse_words(struct parser *parser, char *const *words, bool in_file);

/* NOLINTNEXTLINE(misc-no-recursion): a file cannot name another. */
static int parse_file(struct parser *parser, int fd)
{
	struct strings *kept = &parser->line->from_files;
	_cleanup_buffer_ struct buffer text = {0};
	size_t first = kept->count;
	int r = parser->machine->consume_fd(fd, &text);

	if (r < 0)
		return error_set_errno(parser->err, ERR_IO_FAILED, r, "cannot read the descriptor of --args %d", fd);
	for (size_t at = 0; at < text.length && kept->count <= WORD_LIMIT; at += strlen(text.data + at) + 1)
		strings_add(kept, text.data + at);
	if (kept->count > WORD_LIMIT)
		return misused(parser, "--args", "gives more than 9000 arguments");
	return kept->count > first ? parse_words(parser, kept->items + first, true) : 0;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int take_option(struct parser *parser, bool in_file)
{
	struct command_line *line = parser->line;
	struct argument *next = &parser->next;

	if (next->option->kind == OPTION_ARGS)
		return in_file ? misused(parser, "--args", "cannot be in the file of another")
			       : parse_file(parser, next->fd);
	if (check_modifiers(parser, next->option->kind) < 0)
		return -1;
	if (next->option->kind == OPTION_PRINT) {
		line->print = next->option->name;
	} else if (next->option->kind == OPTION_PERMS) {
		next->perms = next->values[0];
	} else if (next->option->kind == OPTION_SIZE) {
		next->size = next->values[0];
	} else if (next->option->kind == OPTION_OVERLAY_SOURCE) {
		strings_add(&next->layers, next->values[0]);
	} else {
		line->arguments = array_grow(line->arguments, line->count, sizeof(*line->arguments));
		line->arguments[line->count++] = *next;
		*next = (struct argument){0};
	}
	return 0;
}

/* What follows the options in a file is ignored. NOLINTNEXTLINE(misc-no-recursion) */
static int parse_words(struct parser *parser, char *const *words, bool in_file)
{
	while (!parser->line->print && *words && **words == '-') {
		if (text_equal(*words, "--")) {
			words++;
			break;
		}
		if (read_option(parser, words) < 0)
			return -1;
		words += 1 + parser->next.option->value_count;
		if (take_option(parser, in_file) < 0)
			return -1;
	}
	if (!in_file)
		parser->line->program = words;
	return 0;
}

int command_line_parse(char *const *argv, const struct machine *machine, struct command_line *ret, struct error *err)
{
	struct parser parser = {machine, ret, .err = err};
	int r;

	*ret = (struct command_line){0};
	r = parse_words(&parser, argv, false);
	if (r == 0 && parser.next.layers.count)
		r = check_modifiers(&parser, OPTION_OTHER);
	strings_free(&parser.next.layers);
	return r;
}

void command_line_clear(struct command_line *line)
{
	for (size_t i = 0; i < line->count; i++)
		strings_free(&line->arguments[i].layers);
	free(line->arguments);
	strings_free(&line->from_files);
	*line = (struct command_line){0};
}

bool command_line_has(const struct command_line *line, const char *option)
{
	for (size_t i = 0; i < line->count; i++)
		if (text_equal(line->arguments[i].option->name, option))
			return true;
	return false;
}

const char *command_line_variable(const struct command_line *line, const char *name, const char *inherited)
{
	const char *value = inherited;

	for (const struct argument *at = line->arguments; at && at < line->arguments + line->count; at++) {
		bool named = text_equal(at->values[0], name);

		if (text_equal(at->option->name, "--clearenv") || (named && text_equal(at->option->name, "--unsetenv")))
			value = NULL;
		else if (named && text_equal(at->option->name, "--setenv"))
			value = at->values[1];
	}
	return value;
}

const char *argument_destination(const struct argument *argument)
{
	return argument->option->kind >= OPTION_BIND ? argument->values[argument->option->value_count - 1] : NULL;
}

void argument_to_words(const struct argument *argument, const char *destination, struct strings *out)
{
	unsigned count = argument->option->value_count;

	if (argument->perms)
		strings_add(out, "--perms", argument->perms);
	if (argument->size)
		strings_add(out, "--size", argument->size);
	for (size_t i = 0; i < argument->layers.count; i++)
		strings_add(out, "--overlay-src", argument->layers.items[i]);
	strings_add(out, argument->option->name);
	for (unsigned i = 0; i < count; i++)
		strings_add(out, destination && i == count - 1 ? destination : argument->values[i]);
}

int argument_refuse(const struct argument *argument, struct error *err, const char *format, ...)
{
	_cleanup_buffer_ struct buffer why = {0};
	const char *destination = argument_destination(argument);
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&why, format, arguments);
	va_end(arguments);
	error_set(err, ERR_WRAP_UNSUPPORTED, "%s%s%s: %s", argument->option->name, destination ? " at " : "",
		  destination ? destination : "", buffer_text(&why));
	error_detail(err, "option", json_string(argument->option->name));
	return -1;
}
