/* What a hand-off's terms allow: paths, budgets and commit messages. In the JSON here, ' stands for ". */
#include <limits.h>

#include "fixture.h"
#include "handoff/judge.h"

/* A string literal and its length, so that it may hold a NUL. */
#define BYTES(literal) literal, sizeof(literal) - 1

#define DELETED 0
#define ALLOW_ALL "'allow': ['.']"
#define ALLOW(entry) "'allow': ['" entry "']"
#define REFUSE(entry) ALLOW_ALL ", 'refuse': ['" entry "']"
#define FIX_PATTERN "'message_pattern': '^(fix|feat): .+$'"

/* clang-format off */
static const struct {
	const char *path;
	bool safe;
} names[] = {
	{"f", true}, {"a/b c/d.txt", true}, {"..f", true}, {"git", true}, {".github/f", true}, {"a.git/f", true},
	{"git~2", true}, {"a\\b", true}, {"line\nbreak", true}, {"not-utf-8-\377", true},

	{"", false}, {"/etc/f", false}, {"a/", false}, {"a//b", false}, {".", false}, {"a/./b", false},
	{"..", false}, {"a/../b", false}, {".git", false}, {"a/.git/config", false},
	/* What Windows reads as ".." or ".git". */
	{"a\\..\\b", false}, {".. /f", false}, {"...", false}, {"a\\.git\\config", false}, {".GIT/f", false},
	{".git. /f", false}, {".git::$INDEX_ALLOCATION/f", false}, {"GIT~1/f", false},
	/* Code points that HFS+ ignores, then neighbours that it does not. */
	{".g\u200cit", false}, {".g\u200fit", false}, {".g\u206ait", false}, {".g\u206fit", false},
	{"\ufeff.git", false},
	{".g\u200bit", true}, {".g\u2010it", true}, {".g\u2070it", true},
};

static const struct {
	size_t name_length, path_length;
	bool safe;
} lengths[] = {
	{NAME_MAX, NAME_MAX, true},
	{NAME_MAX + 1, NAME_MAX + 1, false},
	{100, PATH_MAX - 1, true},
	{100, PATH_MAX, false},
};

static const struct {
	const char *terms, *path;
	unsigned mode;
	enum violation expected;
} changes[] = {
	/* An entry covers whole components from the root, and all beneath them. */
	{ALLOW_ALL, "a/b", MODE_FILE, VIOLATION_NONE},
	{"'allow': []", "f", MODE_FILE, VIOLATION_OUTSIDE_ALLOW},
	{"'refuse': []", "f", MODE_FILE, VIOLATION_OUTSIDE_ALLOW},
	{"'allow': ['docs', 'src']", "src/a/b", MODE_PROGRAM, VIOLATION_NONE},
	{ALLOW("src"), "src", MODE_FILE, VIOLATION_NONE},
	{ALLOW("src"), "src2/f", MODE_FILE, VIOLATION_OUTSIDE_ALLOW},
	{ALLOW("src"), "a/src/f", MODE_FILE, VIOLATION_OUTSIDE_ALLOW},
	{ALLOW("src"), "SRC/f", MODE_FILE, VIOLATION_OUTSIDE_ALLOW},
	{ALLOW("src"), "f", DELETED, VIOLATION_OUTSIDE_ALLOW},
	{ALLOW("src/a"), "src", MODE_FILE, VIOLATION_OUTSIDE_ALLOW},
	{ALLOW("src/*.c"), "src/f.c", MODE_FILE, VIOLATION_NONE},
	{ALLOW("src/*.c"), "src/a/f.c", MODE_FILE, VIOLATION_OUTSIDE_ALLOW},
	{ALLOW("v?"), "v1/f", MODE_FILE, VIOLATION_NONE},
	{ALLOW("v?"), "v10/f", MODE_FILE, VIOLATION_OUTSIDE_ALLOW},
	{ALLOW("src/**/*.c"), "src/f.c", MODE_FILE, VIOLATION_NONE},
	{ALLOW("src/**/*.c"), "src/a/b/f.h", MODE_FILE, VIOLATION_OUTSIDE_ALLOW},
	{ALLOW("**/a/b"), "a/a/a/b/f", MODE_FILE, VIOLATION_NONE},
	{ALLOW("notes/${session}"), "notes/me/f", MODE_FILE, VIOLATION_NONE},
	{ALLOW("notes/${session}"), "notes/you/f", MODE_FILE, VIOLATION_OUTSIDE_ALLOW},

	/* "refuse" also covers each name that macOS or Windows would take for the same. */
	{REFUSE("src/gen"), "src/general", MODE_FILE, VIOLATION_NONE},
	{REFUSE("src/gen"), "src/gen/f", MODE_FILE, VIOLATION_INSIDE_REFUSE},
	{REFUSE("src/gen"), "src/gen/f", DELETED, VIOLATION_INSIDE_REFUSE},
	{REFUSE("src/gen"), "src/Gen./f", MODE_FILE, VIOLATION_INSIDE_REFUSE},
	{REFUSE("src/gen"), "src\\gen\\f", MODE_FILE, VIOLATION_INSIDE_REFUSE},
	{REFUSE("Makefile"), "makefile:stream", MODE_FILE, VIOLATION_INSIDE_REFUSE},
	{REFUSE("a:b"), "a:b", MODE_FILE, VIOLATION_INSIDE_REFUSE},
	{REFUSE("caf\u00e9"), "cafe\u0301/f", MODE_FILE, VIOLATION_INSIDE_REFUSE},
	{REFUSE("cafe\u0301"), "caf\u00e9/f", MODE_FILE, VIOLATION_INSIDE_REFUSE},
	{REFUSE("**/*.pem"), "a/b/KEY.PEM", MODE_FILE, VIOLATION_INSIDE_REFUSE},
	{REFUSE("${session}"), "ME/f", MODE_FILE, VIOLATION_INSIDE_REFUSE},

	/* No entry allows a link, a submodule or an unsafe name. */
	{ALLOW("f"), "f", MODE_LINK, VIOLATION_SYMLINK},
	{ALLOW("f"), "f", MODE_SUBMODULE, VIOLATION_SUBMODULE},
	{ALLOW("f"), "f", DELETED, VIOLATION_NONE},
	{ALLOW(".git/config"), ".git/config", MODE_FILE, VIOLATION_UNSAFE_PATH},

	/* Protected names, at any depth and in any spelling. */
	{ALLOW_ALL, ".github/workflows/ci.yml", MODE_FILE, VIOLATION_CI_WORKFLOW},
	{ALLOW_ALL, ".github/workflows/ci.yml", DELETED, VIOLATION_CI_WORKFLOW},
	{ALLOW_ALL, "a/.GitHub.\\Workflows/ci.yml", MODE_FILE, VIOLATION_CI_WORKFLOW},
	{ALLOW_ALL, ".gitlab-ci.yml", MODE_FILE, VIOLATION_CI_WORKFLOW},
	{ALLOW_ALL, "a/Jenkinsfile", MODE_FILE, VIOLATION_CI_WORKFLOW},
	{ALLOW_ALL, ".github/CODEOWNERS", MODE_FILE, VIOLATION_NONE},
	{ALLOW_ALL, "docs/workflows/f", MODE_FILE, VIOLATION_NONE},
	{ALLOW_ALL, "Cargo.lock", MODE_FILE, VIOLATION_LOCK_FILE},
	{ALLOW_ALL, "web/package-lock.json", MODE_FILE, VIOLATION_LOCK_FILE},
	{ALLOW_ALL, "go.sum", MODE_FILE, VIOLATION_LOCK_FILE},
	{ALLOW_ALL, "clock.json", MODE_FILE, VIOLATION_NONE},
	{ALLOW_ALL, "a/.gitattributes", MODE_FILE, VIOLATION_GIT_FILE},
	{ALLOW_ALL, "GITMOD~1", MODE_FILE, VIOLATION_GIT_FILE},
	{ALLOW_ALL, ".gitkeep", MODE_FILE, VIOLATION_NONE},

	/* Only an entry without a wildcard that reaches the deepest protected name allows it. */
	{ALLOW(".github/workflows"), ".github/workflows/ci.yml", MODE_FILE, VIOLATION_NONE},
	{ALLOW(".github/workflows/ci.yml"), ".github/workflows/ci.yml", MODE_FILE, VIOLATION_NONE},
	{ALLOW(".github"), ".github/workflows/ci.yml", MODE_FILE, VIOLATION_CI_WORKFLOW},
	{ALLOW("./.github"), ".github/workflows/ci.yml", MODE_FILE, VIOLATION_CI_WORKFLOW},
	{ALLOW(".github/workflows/*"), ".github/workflows/ci.yml", MODE_FILE, VIOLATION_CI_WORKFLOW},
	{ALLOW(".github/workflows"), ".github/workflows/yarn.lock", MODE_FILE, VIOLATION_LOCK_FILE},
	{ALLOW("Cargo.lock"), "Cargo.lock", MODE_FILE, VIOLATION_NONE},
	{ALLOW("*.lock"), "Cargo.lock", MODE_FILE, VIOLATION_LOCK_FILE},
	{"'allow': ['.', 'Cargo.lock']", "a/Cargo.lock", MODE_FILE, VIOLATION_LOCK_FILE},

	/* Which violation is reported when several apply. */
	{ALLOW("src"), "../f", MODE_LINK, VIOLATION_UNSAFE_PATH},
	{ALLOW("src") ", 'refuse': ['go.sum']", "go.sum", MODE_LINK, VIOLATION_OUTSIDE_ALLOW},
	{ALLOW("go.sum") ", 'refuse': ['go.sum']", "go.sum", MODE_LINK, VIOLATION_INSIDE_REFUSE},
	{ALLOW_ALL, "go.sum", MODE_LINK, VIOLATION_SYMLINK},
};

static const struct {
	const char *terms, *path;
	enum violation expected;
} copy_sources[] = {
	{ALLOW_ALL, "Cargo.lock", VIOLATION_NONE},
	{ALLOW_ALL, ".git/config", VIOLATION_UNSAFE_PATH},
	{ALLOW("src"), "f", VIOLATION_OUTSIDE_ALLOW},
	{REFUSE("keys"), "keys/f", VIOLATION_INSIDE_REFUSE},
};

static const struct {
	enum violation violation;
	const char *rule, *message;
} reports[] = {
	{VIOLATION_UNSAFE_PATH, "unsafe_path", "f is not a safe name in a work tree"},
	{VIOLATION_OUTSIDE_ALLOW, "outside_allow", "f is outside \"allow\""},
	{VIOLATION_INSIDE_REFUSE, "inside_refuse", "f is inside \"refuse\""},
	{VIOLATION_SYMLINK, "symlink", "f would be a symbolic link"},
	{VIOLATION_SUBMODULE, "submodule", "f would be a submodule"},
	{VIOLATION_CI_WORKFLOW, "ci_workflow", "f is a CI workflow that \"allow\" does not name"},
	{VIOLATION_LOCK_FILE, "lock_file", "f is a lock file that \"allow\" does not name"},
	{VIOLATION_GIT_FILE, "git_file", "f is one of git's own files, and \"allow\" does not name it"},
};

static const struct {
	const char *terms;
	struct cost cost;
	uint64_t byte_budget;
	const char *error; /* NULL if it fits */
} costs[] = {
	{ALLOW_ALL, {UINT64_MAX, UINT64_MAX, 1048576}, 1048576},
	{ALLOW_ALL, {1, 1, 1048577}, 1048576,
	 "the change has 1048577 added bytes or more, and max_added_bytes is 1048576"},
	{"'max_added_bytes': 5000000000", {1, 1, 5000000000}, 5000000000},
	{"'max_files': 2", {3, 0, 0}, 1048576, "the change has 3 files, and max_files is 2"},
	{"'max_added_lines': 0", {1, 1, 1}, 1048576, "the change has 1 added lines, and max_added_lines is 0"},
	{"'max_files': 2, 'max_added_lines': 3, 'max_added_bytes': 4", {2, 3, 4}, 4},
	{"'max_files': 2, 'max_added_lines': 3, 'max_added_bytes': 4", {3, 4, 5}, 4,
	 "the change has 3 files, and max_files is 2; 4 added lines, and max_added_lines is 3; "
	 "5 added bytes or more, and max_added_bytes is 4"},
};

static const struct {
	const char *terms, *bytes;
	size_t length;
	const char *error; /* NULL if it is accepted */
} messages[] = {
	{ALLOW_ALL, BYTES("x")},
	{ALLOW_ALL, BYTES("Subject\n\n\tcaf\u00e9\u00a0\U0001f600~\n")},
	{ALLOW_ALL, BYTES(""), "the message is empty"},
	{ALLOW_ALL, BYTES(" \t\n\n"), "the message is empty"},
	{ALLOW_ALL, BYTES("a\0b"), "the message holds the control character U+0000 at byte 1"},
	{ALLOW_ALL, BYTES("ab\r\n"), "the message holds the control character U+000D at byte 2"},
	{ALLOW_ALL, BYTES("\u00e9\033[2J"), "the message holds the control character U+001B at byte 2"},
	{ALLOW_ALL, BYTES("a\177"), "the message holds the control character U+007F at byte 1"},
	{ALLOW_ALL, BYTES("a\302\237"), "the message holds the control character U+009F at byte 1"},
	{ALLOW_ALL, BYTES("a\377"), "the message is not UTF-8 at byte 1"},
	{ALLOW_ALL, BYTES("ab\342\202"), "the message is not UTF-8 at byte 2"},   /* truncated */
	{ALLOW_ALL, BYTES("\300\257"), "the message is not UTF-8 at byte 0"},     /* overlong */
	{ALLOW_ALL, BYTES("\355\240\200"), "the message is not UTF-8 at byte 0"}, /* a surrogate */
	{FIX_PATTERN, BYTES("fix: it\n\nBody\n")},
	{FIX_PATTERN, BYTES("\n \t\nfeat: it")},
	{FIX_PATTERN, BYTES("\n fix: it\n"),
	 "the subject \" fix: it\" does not match message_pattern ^(fix|feat): .+$"},
	{FIX_PATTERN, BYTES("Oops\nfix: it\n"), "the subject \"Oops\" does not match message_pattern ^(fix|feat): .+$"},
	/* A pattern that does not compile matches nothing. */
	{"'message_pattern': '('", BYTES("("), "the subject \"(\" does not match message_pattern ("},
};
/* clang-format on */

/* The terms of session "me", with these members. */
static json_t *make_terms(const char *members)
{
	_cleanup_free_ char *object = xasprintf("{'session': 'me', %s}", members);
	_cleanup_buffer_ struct buffer text = fixture_json(object);
	json_t *terms = json_loads(buffer_text(&text), 0, NULL);

	ck_assert_ptr_nonnull(terms);
	return terms;
}

/* A NULL `message` expects success. */
static void assert_result(int result, const struct error *err, enum error_code code, const char *message)
{
	ck_assert_pstr_eq(err->message, message);
	ck_assert_int_eq(err->code, message ? code : ERR_NONE);
	ck_assert_int_eq(result, message ? -1 : 0);
}

START_TEST(a_safe_path_stays_in_the_work_tree_and_out_of_git)
{
	ck_assert_int_eq(handoff_path_is_safe(names[_i].path), names[_i].safe);
}
END_TEST

START_TEST(a_safe_path_fits_the_limits_of_the_kernel)
{
	_cleanup_buffer_ struct buffer path = {0};

	for (size_t i = 1; i <= lengths[_i].path_length; i++)
		buffer_add_char(&path, i % (lengths[_i].name_length + 1) ? 'x' : '/');
	ck_assert_int_eq(handoff_path_is_safe(buffer_text(&path)), lengths[_i].safe);
}
END_TEST

START_TEST(a_changed_path_gets_its_violation)
{
	_cleanup_json_ json_t *terms = make_terms(changes[_i].terms);

	ck_assert_int_eq(handoff_judge_change(terms, changes[_i].path, changes[_i].mode), changes[_i].expected);
}
END_TEST

START_TEST(the_source_of_a_copy_may_have_a_protected_name)
{
	_cleanup_json_ json_t *terms = make_terms(copy_sources[_i].terms);

	ck_assert_int_eq(handoff_judge_allow_refuse(terms, copy_sources[_i].path), copy_sources[_i].expected);
}
END_TEST

START_TEST(each_violation_has_its_rule_and_message)
{
	_cleanup_json_ json_t *violations = json_object();
	_cleanup_json_ json_t *details =
		json_pack("{s:[{s:s, s:s}]}", "violations", "path", "f", "rule", reports[_i].rule);
	_cleanup_error_ struct error err = {0};

	handoff_add_violation(violations, "f", reports[_i].violation);
	assert_result(handoff_report_violations(violations, &err), &err, ERR_HANDOFF_FOOTPRINT, reports[_i].message);
	ck_assert(json_equal(err.details, details));
}
END_TEST

START_TEST(a_report_lists_each_violating_path_once)
{
	_cleanup_json_ json_t *violations = json_object();
	_cleanup_error_ struct error err = {0};

	handoff_add_violation(violations, "fine", VIOLATION_NONE);
	assert_result(handoff_report_violations(violations, &err), &err, ERR_NONE, NULL);

	handoff_add_violation(violations, "a", VIOLATION_SYMLINK);
	handoff_add_violation(violations, "b", VIOLATION_SUBMODULE);
	handoff_add_violation(violations, "a", VIOLATION_SYMLINK);
	handoff_add_violation(violations, "b", VIOLATION_NONE);
	assert_result(handoff_report_violations(violations, &err), &err, ERR_HANDOFF_FOOTPRINT,
		      "a would be a symbolic link; b would be a submodule");
	ck_assert_uint_eq(json_array_size(json_object_get(err.details, "violations")), 2);
}
END_TEST

START_TEST(a_path_that_is_not_utf8_is_still_reported)
{
	_cleanup_json_ json_t *violations = json_object();
	_cleanup_error_ struct error err = {0};

	handoff_add_violation(violations, "\377", VIOLATION_OUTSIDE_ALLOW);
	ck_assert_int_eq(handoff_report_violations(violations, &err), -1);
	ck_assert_int_eq(err.code, ERR_HANDOFF_FOOTPRINT);
	ck_assert_uint_eq(json_array_size(json_object_get(err.details, "violations")), 1);
}
END_TEST

START_TEST(a_cost_may_reach_each_budget_but_not_pass_it)
{
	_cleanup_json_ json_t *terms = make_terms(costs[_i].terms);
	_cleanup_error_ struct error err = {0};

	ck_assert_uint_eq(handoff_byte_budget(terms), costs[_i].byte_budget);
	assert_result(handoff_judge_cost(terms, costs[_i].cost, &err), &err, ERR_HANDOFF_BUDGET, costs[_i].error);
}
END_TEST

START_TEST(a_message_is_printable_text_with_a_matching_subject)
{
	_cleanup_json_ json_t *terms = make_terms(messages[_i].terms);
	_cleanup_buffer_ struct buffer message = {0};
	_cleanup_error_ struct error err = {0};

	buffer_append(&message, messages[_i].bytes, messages[_i].length);
	assert_result(handoff_judge_message(terms, &message, &err), &err, ERR_HANDOFF_MESSAGE, messages[_i].error);
}
END_TEST

START_TEST(the_length_of_a_message_is_limited)
{
	_cleanup_json_ json_t *terms = make_terms(ALLOW_ALL);
	_cleanup_buffer_ struct buffer message = {0};
	_cleanup_error_ struct error err = {0};

	while (message.length < 16384)
		buffer_add_char(&message, 'x');
	assert_result(handoff_judge_message(terms, &message, &err), &err, ERR_NONE, NULL);
	buffer_add_char(&message, 'x');
	assert_result(handoff_judge_message(terms, &message, &err), &err, ERR_HANDOFF_MESSAGE,
		      "the message is over the limit of 16 KiB");
}
END_TEST

void add_tests(TCase *tests)
{
	add_table(tests, a_safe_path_stays_in_the_work_tree_and_out_of_git, names);
	add_table(tests, a_safe_path_fits_the_limits_of_the_kernel, lengths);
	add_table(tests, a_changed_path_gets_its_violation, changes);
	add_table(tests, the_source_of_a_copy_may_have_a_protected_name, copy_sources);
	add_table(tests, each_violation_has_its_rule_and_message, reports);
	tcase_add_test(tests, a_report_lists_each_violating_path_once);
	tcase_add_test(tests, a_path_that_is_not_utf8_is_still_reported);
	add_table(tests, a_cost_may_reach_each_budget_but_not_pass_it, costs);
	add_table(tests, a_message_is_printable_text_with_a_matching_subject, messages);
	tcase_add_test(tests, the_length_of_a_message_is_limited);
}
