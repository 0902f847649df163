/* Path patterns: their canonical form, their errors, and what they match. */
#include <string.h>

#include "base/text.h"
#include "policy/pattern.h"
#include "runner.h"

static const struct pattern_origin origin = {.home = "/home/u*", .directory = "/policies"};

static const struct {
	const char *text, *canonical;
} spellings[] = {
	{"/", "/"},
	{"//a///b/", "/a/b"},
	{"/a/./b/../c", "/a/c"},
	{"/../a", "/a"},
	{"a/b", "/policies/a/b"},
	{"~", "/home/u\\*"},
	{"$HOME/a", "/home/u\\*/a"},
	{"${HOME}/a", "/home/u\\*/a"},
	{"/a/~", "/a/~"},
	{"/a/${session}.json", "/a/${session}.json"},
	{"/a/\\${session}", "/a/\\${session}"},
	{"/a/$1", "/a/\\$1"},
	{"**/.env", "/**/.env"},
	{"/a/**/**/b", "/a/**/b"},
	{"/a/**", "/a"},
	{"/a/\\[b", "/a/[b"},
	{"/a\\ ", "/a\\ "},
	{"/a\\\u3000", "/a\\\u3000"},
	{"/a\u200b/", "/a\\\u200b"},
	{"/a\u3000b/\u00e0", "/a\u3000b/\u00e0"},
};

START_TEST(spelling_becomes_canonical_and_stays_so)
{
	_cleanup_error_ struct error err = {0};
	_cleanup_free_ char *once = NULL;
	_cleanup_free_ char *twice = NULL;

	ck_assert_int_eq(pattern_parse(spellings[_i].text, PATTERN_CARVE_OUT, &origin, &once, &err), 0);
	ck_assert_str_eq(once, spellings[_i].canonical);
	ck_assert_int_eq(pattern_parse(once, PATTERN_CARVE_OUT, &origin, &twice, &err), 0);
	ck_assert_str_eq(twice, once);
}
END_TEST

static const struct {
	const char *text;
	enum pattern_kind kind;
	const char *message;
} mistakes[] = {
	{"", PATTERN_GRANT, "empty"},
	{"/a\n", PATTERN_GRANT, "control character"},
	{"/a/" PATTERN_OTHER_ID, PATTERN_CARVE_OUT, "control character"},
	{"/a\\\033", PATTERN_GRANT, "control character"},
	{" /a", PATTERN_GRANT, "space"},
	{"/a ", PATTERN_GRANT, "space"},
	{"/a\xc2\xa0", PATTERN_GRANT, "space"},
	{"/a\u200b", PATTERN_CARVE_OUT, "invisible"},
	{"/a\u3000", PATTERN_CARVE_OUT, "space"},
	{"\ufeff/a", PATTERN_CARVE_OUT, "invisible"},
	{"C:\\Users", PATTERN_GRANT, "separated by /"},
	{"/a\\", PATTERN_GRANT, "escapes nothing"},
	{"~root/a", PATTERN_GRANT, "~ expands only"},
	{"$HOMES/a", PATTERN_GRANT, "only $HOME"},
	{"/a/${id}", PATTERN_GRANT, "${id} is not set"},
	{"/a/**.pem", PATTERN_CARVE_OUT, "whole component"},
	{"/a/**/b", PATTERN_GRANT, "only in \"deny\""},
	{"/a/*", PATTERN_LITERAL, "no wildcard"},
	{"/a/*/..", PATTERN_GRANT, "cannot follow"},
	{"/a/${session}/..", PATTERN_GRANT, "cannot follow"},
	{"/proc/self/..", PATTERN_GRANT, "symbolic link"},
	{"/a\xff", PATTERN_GRANT, "UTF-8"},
};

START_TEST(mistake_is_named)
{
	_cleanup_error_ struct error err = {0};
	char *pattern = NULL;

	ck_assert_int_lt(pattern_parse(mistakes[_i].text, mistakes[_i].kind, &origin, &pattern, &err), 0);
	ck_assert_int_eq(err.code, ERR_POLICY_INVALID);
	ck_assert_msg(strstr(err.message, mistakes[_i].message), "%s", err.message);
}
END_TEST

static const struct {
	const char *pattern, *name;
	bool matches;
} matches[] = {
	{"*", ".hidden", true},
	{"*.pem", "a.pem.pem", true},
	{"*.pem", "a.pem.txt", false},
	{"a*b*c", "abxbc", true},
	{"a?", "a", false},
	{"?", "\xc3\xa9", true},
	{"??", "\xc3\xa9", false},
	{"?", "\xff", true},
	{"\\*", "*", true},
	{"\\*", "a", false},
	{"[ab]", "a", false},
	{"A", "a", false},
	{PATTERN_OTHER_ID ".json", "you.json", true},
	{PATTERN_OTHER_ID ".json", "me.json", false},
	{PATTERN_OTHER_ID ".json", "me2.json", true},
	{PATTERN_OTHER_ID ".json", "me.json.json", true},
	{PATTERN_OTHER_ID ".json", "-you.json", false},
	{PATTERN_ANY_ID ".json", "me.json", true},
};

START_TEST(component_matches)
{
	ck_assert_int_eq(pattern_match(matches[_i].pattern, matches[_i].name, "me"), matches[_i].matches);
	ck_assert(!matches[_i].matches || text_ends_with(matches[_i].name, pattern_literal_end(matches[_i].pattern)));
}
END_TEST

static const char *const bad_ids[] = {"", ".", "..", "-a", "_a", "a/b", "a b", "a*", "\xc3\xa9"};

START_TEST(bad_id_is_refused)
{
	_cleanup_error_ struct error err = {0};

	ck_assert_int_lt(session_id_check(bad_ids[_i], &err), 0);
	ck_assert_int_eq(err.code, ERR_SESSION_ID_INVALID);
}
END_TEST

START_TEST(id_has_at_most_128_characters)
{
	_cleanup_error_ struct error err = {0};
	_cleanup_free_ char *id = xasprintf("0A._-%0124d", 0);

	ck_assert_int_lt(session_id_check(id, &err), 0);
	ck_assert_int_eq(session_id_check(id + 1, &err), 0);
}
END_TEST

void add_tests(TCase *tests)
{
	add_table(tests, spelling_becomes_canonical_and_stays_so, spellings);
	add_table(tests, mistake_is_named, mistakes);
	add_table(tests, component_matches, matches);
	add_table(tests, bad_id_is_refused, bad_ids);
	tcase_add_test(tests, id_has_at_most_128_characters);
}
