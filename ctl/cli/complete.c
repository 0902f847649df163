#include "cli/complete.h"

#include <ctype.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/command.h"
#include "policy/profiles.h"
#include "server/session-dir.h"
#include "session/dirs.h"
#include "store/pins.h"
#include "store/sessions.h"

/* The state of parsing the words before the cursor. */
struct parse_state {
	const struct flag *pending_flag; /* the option whose value comes next */
	int arguments, program_words;
	bool past_options;
};

/* Prints `word` as a candidate if it starts with what has been typed. */
static void offer(const char *typed, const char *word, const char *description)
{
	_cleanup_free_ char *printable = text_printable(word);

	if (text_after(word, typed))
		printf("%s\t%s\n", printable, description);
}

static bool has_sandbox(const struct dirs *dirs, const char *id)
{
	_cleanup_strings_ struct strings names = {0};

	session_dir_list_sandboxes(dirs->runtime_dir, id, &names);
	return names.count > 0;
}

/* The names of the pins, or else the ids of the sessions that fit the command. */
static void offer_from_store(const struct command *command, const char *typed, bool pins)
{
	const char *key = pins ? "name" : "session";
	_cleanup_dirs_ struct dirs dirs = {0};
	_cleanup_store_ struct store *store = NULL;
	_cleanup_error_ struct error ignored = {0};
	_cleanup_json_ json_t *rows = NULL;
	const json_t *row;
	size_t i;

	if (dirs_find(&dirs, &ignored) < 0 || dirs_check_directory(dirs.state_dir, ERR_STATE_IO, &ignored) < 0 ||
	    store_open_existing(dirs.state_dir, &store, &ignored) < 0 ||
	    (pins ? store_list_pins(store, &rows, &ignored)
		  : store_list_ids(store, command->sessions, &rows, &ignored)) < 0)
		return;
	json_array_foreach (rows, i, row)
		if (json_get_string(row, key) &&
		    (!command->needs_sandbox || has_sandbox(&dirs, json_get_string(row, key))))
			offer(typed, json_get_string(row, key), "");
}

static void offer_profiles(const char *typed)
{
	_cleanup_strings_ struct strings names = {0};

	profile_list(&names);
	for (size_t i = 0; i < names.count; i++)
		offer(typed, names.items[i], "");
}

/* `usage` starts with the value's placeholder: a name such as ID, or choices such as yes|no. */
static void complete_value(const struct command *command, const char *usage, const char *typed, bool names_pin)
{
	const char *start = usage + strspn(usage, "[");
	_cleanup_free_ char *name = xstrndup(start, strcspn(start, " .[])"));

	if (text_is_listed("FILE PATH POLICY", name) || text_equal(name, "DIR")) {
		puts(text_equal(name, "DIR") ? "directories" : "files");
		return;
	}
	puts("words");
	if (text_equal(name, "ID"))
		offer_from_store(command, typed, false);
	else if (text_equal(name, "PROFILE"))
		offer_profiles(typed);
	else if (names_pin && text_equal(name, "NAME"))
		offer_from_store(command, typed, true);
	else if (islower((unsigned char)*name))
		for (char *rest = name, *choice; (choice = strsep(&rest, "|"));)
			offer(typed, choice, "");
}

static void complete_flag_value(const struct command *command, const struct flag *flag, const char *typed)
{
	_cleanup_free_ char *prefix = xasprintf("--%s ", flag->name);
	const char *in_usage = strstr(command->usage, prefix);

	/* Prefer the usage string: it lists the choices, where flag->value has only a name. */
	complete_value(command, in_usage ? in_usage + strlen(prefix) : flag->value, typed,
		       text_equal(flag->name, "launcher"));
}

static void complete_argument(const struct command *command, int position, const char *typed)
{
	const char *name = command->usage;

	/* An id has no slash, so this is the argument after an optional one. */
	if (!position && text_after(name, "[ID] PATH") && strchr(typed, '/'))
		position++;
	for (int i = 0; i < position && strchr(name, ' '); i++)
		name = strchr(name, ' ') + 1;
	complete_value(command, name, typed, text_after(command->name, "pin "));
}

static void complete_options(const struct command *command, const char *typed)
{
	puts("words");
	for (const struct flag *flag = command->flags; flag && flag->name; flag++) {
		_cleanup_free_ char *word = xasprintf("--%s", flag->name);

		offer(typed, word, flag->help);
	}
	if (!command->forwards_exit_status)
		offer(typed, "--json", "print JSON");
	offer(typed, "--help", "describe this command");
}

/* The option that `word` names, ignoring any "=VALUE", if it takes a value; otherwise NULL. */
static const struct flag *find_flag_with_value(const struct command *command, const char *word)
{
	_cleanup_free_ char *name = xstrndup(word, strcspn(word, "="));

	for (const struct flag *flag = command->flags; flag && flag->name; flag++)
		if (flag->value && (text_equal(text_after(name, "--"), flag->name) ||
				    text_equal(word, (char[]){'-', flag->letter ? flag->letter : ' ', 0})))
			return flag;
	return NULL;
}

static void parse_word(const struct command *command, const char *word, struct parse_state *state)
{
	if (state->pending_flag) {
		state->pending_flag = NULL;
	} else if (!state->past_options && *word == '-') {
		state->past_options = text_equal(word, "--");
		state->pending_flag = strchr(word, '=') ? NULL : find_flag_with_value(command, word);
	} else if (command->takes_program && (state->past_options || state->arguments == command->max_arguments)) {
		state->past_options = true;
		state->program_words++;
	} else {
		state->arguments++;
	}
}

static void complete_call(const struct command *command, int count, char **words)
{
	const char *typed = words[count - 1], *equals = strchr(typed, '=');
	struct parse_state state = {0};

	for (int i = 0; i < count - 1; i++)
		parse_word(command, words[i], &state);
	if (state.pending_flag)
		complete_flag_value(command, state.pending_flag, typed);
	else if (state.past_options && command->takes_program)
		puts(state.program_words ? "files" : "programs");
	else if (equals && find_flag_with_value(command, typed))
		complete_flag_value(command, find_flag_with_value(command, typed), equals + 1);
	else if (*typed != '-' && (command->max_arguments == ANY_NUMBER || state.arguments < command->max_arguments))
		complete_argument(command, state.arguments, typed);
	else
		complete_options(command, typed);
}

/* The first words of all commands, or the second words of those in `group`. */
static void complete_name(const struct command *const *commands, const char *group, const char *typed)
{
	_cleanup_free_ char *prefix = group ? xasprintf("%s ", group) : xstrdup("");
	_cleanup_strings_ struct strings offered = {0};

	puts("words");
	for (const struct command *const *command = commands; *command; command++) {
		const char *rest = text_after((*command)->name, prefix);
		_cleanup_free_ char *word = rest ? xstrndup(rest, strcspn(rest, " ")) : NULL;

		if (!word || strings_contain(&offered, word))
			continue;
		offer(typed, word, strchr(rest, ' ') ? "A group of commands" : (*command)->summary);
		strings_add(&offered, word);
	}
	if (!group && *typed == '-') {
		offer(typed, "--help", "list the commands");
		offer(typed, "--version", "print the version");
	}
}

void complete(const struct command *const *commands, int count, char **words)
{
	if (count > 1 && text_is_listed("help --help -h --json", words[0])) {
		words++;
		count--;
	}
	for (const struct command *const *command = commands; count > 1 && *command; command++) {
		int length = command_match(*command, words);

		if (length && length < count) {
			complete_call(*command, count - length, words + length);
			return;
		}
	}
	complete_name(commands, count > 1 ? words[0] : NULL, count ? words[count - 1] : "");
}
