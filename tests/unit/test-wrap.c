/* What bubblewrap's command line becomes: the rules of each view, and the mounts that are left to bubblewrap. */
#include "base/text.h"
#include "fixture.h"
#include "made-up-host.h"

#define WORK "--bind /box/work /box/work "
#define DENY_KEY ", 'deny': '/box/work/key'"

/* `rules` leaves out new names, and has "|" before each further view. `mounts` leaves out the root. */
static const struct {
	const char *line, *rules, *mounts, *policy;
} translations[] = {
	/* What needs no filtering stays native. */
	{WORK, "write /box/work", "--bind /box/work /box/work"},
	{"--args 4", "read /tools", "--ro-bind /tools /tools"},
	{"--bind /box/link /box/work", "write /box/work", "--bind /box/work /box/work"},
	{"--bind-fd 5 /box/work", "write /box/work", "--bind-fd 5 /box/work"},
	{"--ro-bind /tools /opt", "", "--ro-bind /tools /opt"},
	{"--bind /box/socket /box/socket", "", "--bind /box/socket /box/socket"},
	{"--dev /dev --dev-bind /dev/null /dev/x", "", "--dev /dev --dev-bind /dev/null /dev/x"},
	{"--bind-try /nothing /nothing", "", ""},
	{"--ro-bind / /", "read /",
	 "--ro-bind /box /box --ro-bind /dev /dev --ro-bind /tools /tools --ro-bind @0/box/own /box/own"},
	/* A single file is served, and its name is no pattern. */
	{"--ro-bind /box/work/* /box/work/*", "read /box/work/\\*", ""},
	/* The later wins. */
	{"--ro-bind /box/work/src /box/work/src " WORK, "write /box/work", "--bind /box/work /box/work"},
	{WORK "--ro-bind /box/work /box/work", "read /box/work", "--ro-bind /box/work /box/work"},
	{WORK "--remount-ro /box/work", "read /box/work", "--ro-bind /box/work /box/work"},
	{WORK "--ro-bind /dev/null /box/work/key " WORK, "write /box/work", "--bind /box/work /box/work"},
	{WORK "--tmpfs /box", "", "--tmpfs /box"},
	{WORK "--tmpfs /", "", ""},
	/* Masks */
	{WORK "--ro-bind /dev/null /box/work/key", "write /box/work deny /box/work/key", ""},
	{WORK "--ro-bind /box/empty /box/work/key", "write /box/work deny /box/work/key", ""},
	{WORK "--ro-bind-data 3 /box/work/key", "write /box/work deny /box/work/key", ""},
	{WORK "--ro-bind /box/void /box/work/src", "write /box/work deny /box/work/src", ""},
	{WORK "--tmpfs /box/work/src --remount-ro /box/work/src", "write /box/work deny /box/work/src", ""},
	{WORK "--ro-bind /dev/null /box/work/new", "write /box/work absent /box/work/new", ""},
	{WORK "--symlink box/work /w --ro-bind /dev/null /w/src/../key", "write /box/work deny /box/work/key", ""},
	{"--bind /box/work /w --ro-bind /dev/null /w/key", "| write /box/work deny /box/work/key",
	 "--bind @1/box/work /w"},
	/* These are none. */
	{WORK "--tmpfs /box/work/src", "write /box/work", "--bind /box/work /box/work --tmpfs /box/work/src"},
	{WORK "--ro-bind-data 4 /box/work/key", "write /box/work",
	 "--bind /box/work /box/work --ro-bind-data 4 /box/work/key"},
	{"--ro-bind /box/empty /key", "", "--ro-bind /box/empty /key"},
	/* The policy narrows, and adds. */
	{WORK, "write /box/work deny /box/work/key", "", DENY_KEY},
	{"--ro-bind /box/work/key /box/work/key", "deny /box/work/key", "", DENY_KEY},
	{"--ro-bind /box/work/key /box/link", "deny /box/work/key", "", DENY_KEY},
	{"--ro-bind /box/work /w", "deny /box/work/key | read /box/work deny /box/work/key", "--ro-bind @1/box/work /w",
	 DENY_KEY},
	{"--tmpfs /box/work/src", "deny /box/work", "", ", 'deny': '/box/work'"},
	{WORK, "read /tools write /box/work", "--bind /box/work /box/work", ", 'read': '/tools'"},
	/* isoview's own directories could be moved away. */
	{"--bind /box /box", "write /box", ""},
};

static int translate_with(const char *line, const char *members, struct made_up_call *ret, struct error *err)
{
	_cleanup_free_ char *whole = xasprintf("{'version': 1%s}", members ? members : "");
	_cleanup_buffer_ struct buffer policy = fixture_json(whole);

	return made_up_translate(line, buffer_text(&policy), ret, err);
}

static void add_word(struct buffer *text, const char *word)
{
	buffer_printf(text, "%s%s", text->length ? " " : "", word);
}

static void add_rules(struct buffer *text, const json_t *policy)
{
	static const char *const keys[] = {"read", "write", "deny", "absent"};
	const json_t *entry;
	size_t i;

	for (size_t k = 0; k < COUNT_OF(keys); k++)
		json_array_foreach (json_object_get(policy, keys[k]), i, entry) {
			add_word(text, keys[k]);
			add_word(text, policy_entry_path(entry));
		}
}

START_TEST(command_line_becomes_rules_and_mounts)
{
	_cleanup_made_up_call_ struct made_up_call call = {0};
	_cleanup_error_ struct error err = {0};
	_cleanup_buffer_ struct buffer rules = {0};
	_cleanup_buffer_ struct buffer mounts = {0};
	const json_t *view;
	size_t i;

	ck_assert_msg(translate_with(translations[_i].line, translations[_i].policy, &call, &err) == 0, "%s",
		      err.message);
	json_array_foreach (call.translation.views, i, view) {
		if (i)
			add_word(&rules, "|");
		add_rules(&rules, json_object_get(view, "policy"));
	}
	ck_assert_str_eq(call.mounts.items[1], "@0");
	for (i = 3; i < call.mounts.count; i++)
		add_word(&mounts, call.mounts.items[i]);
	ck_assert_str_eq(buffer_text(&rules), translations[_i].rules);
	ck_assert_str_eq(buffer_text(&mounts), translations[_i].mounts);
}
END_TEST

static const struct {
	const char *line;
	enum error_code code;
	const char *message, *policy;
} refusals[] = {
	{"--new", ERR_WRAP_UNSUPPORTED, "--new is not an option"},
	{"--bind /tools", ERR_USAGE, "--bind lacks a value"},
	{"--file x /f", ERR_USAGE, "--file takes the number"},
	{"--perms 700 --proc /proc", ERR_USAGE, "--perms must be followed"},
	{"--overlay-src /tools", ERR_USAGE, "--overlay-src must be followed"},
	{"--args 9", ERR_IO_FAILED, "cannot read the descriptor of --args 9"},
	{"--bind /nothing /x", ERR_PATH_MISSING, "cannot find the source of --bind /nothing"},
	{"--bind-fd 3 /x", ERR_WRAP_UNSUPPORTED, "--bind-fd at /x: no path"},
	{"--ro-bind / / --tmpfs /box/link", ERR_WRAP_UNSUPPORTED, "--tmpfs at /box/link: that is a symbolic link"},
	{"--symlink a /a --dir /a/b", ERR_WRAP_UNSUPPORTED, "--dir at /a/b: it leads through a loop"},
	{WORK "--tmpfs /box/work/key", ERR_WRAP_UNSUPPORTED, "--tmpfs at /box/work/key: that is not a directory"},
	{"--tmpfs /.isoview/x", ERR_WRAP_UNSUPPORTED, "--tmpfs at /.isoview/x: that directory is isoview's"},
	{"--tmpfs /\xff", ERR_WRAP_UNSUPPORTED, "--tmpfs at /"},
	{"--size 1 --tmpfs /", ERR_WRAP_UNSUPPORTED, "--tmpfs at /: the view serves the root"},
	{"--remount-ro /tools", ERR_WRAP_UNSUPPORTED, "--remount-ro at /tools: the command line mounts nothing"},
	{"--overlay-src /box --tmp-overlay /x", ERR_WRAP_UNSUPPORTED, "--tmp-overlay at /x: /box holds isoview's own"},
	{"--overlay-src /box/work --tmp-overlay /x", ERR_WRAP_UNSUPPORTED, "--tmp-overlay at /x: a view cannot",
	 DENY_KEY},
	{"--ro-bind / / --perms 000 --tmpfs /box " WORK "--remount-ro /box", ERR_WRAP_UNSUPPORTED,
	 "--tmpfs at /box: mode 000 would not keep the sandbox from /box/work"},
	{"--tmpfs /box " WORK "--chmod 600 /box", ERR_WRAP_UNSUPPORTED, "--chmod at /box: mode 600 would not keep"},
	{"", ERR_WRAP_UNSUPPORTED, "a policy with \"owner\"", ", 'owner': '1500'"},
	{"", ERR_WRAP_UNSUPPORTED, "a policy with \"limits\"", ", 'limits': {'scratch': '1M'}"},
	{"", ERR_WRAP_UNSUPPORTED, "a policy with \"record\"", ", 'record': ['reads']"},
};

START_TEST(what_cannot_be_translated_is_refused_by_name)
{
	_cleanup_made_up_call_ struct made_up_call call = {0};
	_cleanup_error_ struct error err = {0};

	ck_assert_int_lt(translate_with(refusals[_i].line, refusals[_i].policy, &call, &err), 0);
	ck_assert_msg(text_after(err.message, refusals[_i].message), "%s", err.message);
	ck_assert_int_eq(err.code, refusals[_i].code);
}
END_TEST

void add_tests(TCase *tests)
{
	add_table(tests, command_line_becomes_rules_and_mounts, translations);
	add_table(tests, what_cannot_be_translated_is_refused_by_name, refusals);
}
