/* The access decision: which rule wins, and what may be written. Paths are relative to the test's home. */
#include "access/permit.h"
#include "base/path.h"
#include "fixture.h"

#define MANIFEST "'manifest': 'm/${session}.json'"
#define ROWS "'session_db': {'path': 'd/s.db', 'mode': 'rows', 'tables': {}}"

static const struct {
	const char *policy, *path;
	enum access access;
	const char *reason;
} precedence[] = {
	{"'read': 'a/b'", "a/b/c", ACCESS_READ, "read_only"},
	{"'write': 'a/b'", "a/b/c", ACCESS_WRITE, "granted"},
	{"'read': 'a/b'", "a", ACCESS_ANCESTOR, "no_grant"},
	{"'read': 'a/b'", "a/bb", ACCESS_REFUSED, "no_grant"},
	{"'absent': 'a/b'", "a/b/c", ACCESS_ABSENT, "absent_rule"},
	{"'absent': 'a/b'", "a", ACCESS_PASSAGE, "no_grant"},
	{"'absent': '**/b'", "a", ACCESS_REFUSED, "no_grant"},

	/* The deepest wins, then the strictest. */
	{"'read': 'a', 'deny': 'a/b'", "a/b/c", ACCESS_REFUSED, "deny_rule"},
	{"'deny': 'a', 'read': 'a/b'", "a/b", ACCESS_READ, "read_only"},
	{"'deny': 'a', 'read': 'a/b'", "a", ACCESS_ANCESTOR, "deny_rule"},
	{"'read': 'a', 'write': 'a/b'", "a/b", ACCESS_WRITE, "granted"},
	{"'write': 'a', 'read': 'a/b'", "a/b", ACCESS_READ, "read_only"},
	{"'deny': 'a', 'absent': 'a'", "a", ACCESS_REFUSED, "deny_rule"},
	{"'absent': 'a', 'read': 'a'", "a", ACCESS_ABSENT, "absent_rule"},
	{"'read': 'a', 'write': 'a'", "a", ACCESS_READ, "read_only"},
	{"'read': 'a/b', 'deny': 'a/b'", "a", ACCESS_REFUSED, "no_grant"},

	/* Wildcards. */
	{"'read': 'a/*/c'", "a/.b/c", ACCESS_READ, "read_only"},
	{"'read': 'a/*/c'", "a/b/b/c", ACCESS_REFUSED, "no_grant"},
	{"'deny': 'a', 'read': 'a/*'", "a/b", ACCESS_REFUSED, "deny_rule"},
	{"'absent': 'a', 'read': 'a/*'", "a/b", ACCESS_ABSENT, "absent_rule"},
	{"'write': 'a', 'deny': '**/.env'", "a/b/c/.env", ACCESS_REFUSED, "deny_rule"},
	{"'read': 'a', 'deny': 'a/**/key'", "a/key", ACCESS_REFUSED, "deny_rule"},
	{"'read': 'a/.env', 'deny': '**/.env'", "a/.env", ACCESS_REFUSED, "deny_rule"},

	/* Other sessions. */
	{MANIFEST ", 'write': 'm'", "m/me.json", ACCESS_READ, "read_only"},
	{MANIFEST ", 'read': 'm'", "m/you.json", ACCESS_REFUSED, "other_session"},
	{MANIFEST ", 'read': 'm'", "m/you.json.tmp", ACCESS_REFUSED, "other_session"},
	{MANIFEST ", 'read': 'm'", "m/notes.txt", ACCESS_READ, "read_only"},
	{MANIFEST ", 'read': 'm/*.json'", "m/you.json", ACCESS_REFUSED, "other_session"},
	{MANIFEST ", 'read': 'm/you.json'", "m/you.json", ACCESS_READ, "read_only"},
	{"'write': 'w/${session}', 'read': 'w'", "w/me/a", ACCESS_WRITE, "granted"},
	{"'write': 'w/${session}', 'read': 'w'", "w/me2/a", ACCESS_REFUSED, "other_session"},
	{ROWS ", 'write': 'd'", "d/s.db", ACCESS_READ, "read_only"},
	{ROWS ", 'read': 'd/s.db-wal'", "d/s.db-wal", ACCESS_ABSENT, "absent_rule"},
	{ROWS ", 'read': 'd'", "d/s.db.bak", ACCESS_REFUSED, "other_session"},

	/* What no grant opens. */
	{"'write': '/'", "state/state.db", ACCESS_REFUSED, "reserved"},
	{"'read': 'run/you'", "run/you", ACCESS_REFUSED, "reserved"},
	{"'read': '/proc/1'", "/proc/1", ACCESS_REFUSED, "reserved"},
	{"'read': '/'", "/sys", ACCESS_REFUSED, "reserved"},
	{"'write': '/.isoview'", "/.isoview/session.json", ACCESS_READ, "read_only"},
	{"'deny': '/'", "/.isoview/session.json", ACCESS_READ, "read_only"},
};

START_TEST(the_right_rule_wins)
{
	_cleanup_rules_ struct rules *rules = fixture_rules(precedence[_i].policy);
	struct decision decision;

	fixture_decide(rules, precedence[_i].path, &decision);
	ck_assert_int_eq(decision.access, precedence[_i].access);
	ck_assert_str_eq(reason_name(decision_reason(&decision)), precedence[_i].reason);
}
END_TEST

START_TEST(too_many_live_patterns_refuse)
{
	_cleanup_buffer_ struct buffer policy = {0};
	_cleanup_rules_ struct rules *rules = NULL;
	struct decision decision;

	buffer_add(&policy, "'read': 'a', 'deny': [");
	for (int i = 0; i <= DECISION_WIDTH; i++)
		buffer_printf(&policy, "'a/%0*d*/x',", i + 1, 0);
	buffer_add(&policy, "]");
	rules = fixture_rules(policy.data);
	fixture_decide(rules, "a/0/y", &decision);
	ck_assert_int_eq(decision.access, ACCESS_READ);
	buffer_truncate(&policy, 0);
	buffer_printf(&policy, "a/%0*d/y", DECISION_WIDTH + 1, 0);
	fixture_decide(rules, policy.data, &decision);
	ck_assert_int_eq(decision.access, ACCESS_REFUSED);
}
END_TEST

/* "w/link" is a link to "w/real". */
static const char writing_policy[] = "'read': ['r', 'w/docs/fixed'], 'write': ['w', 'r/new/out'], 'absent': 'w/gone',"
				     "'deny': ['**/.env', 'w/app/secrets', 'w/link/key']";

static const struct {
	const char *path;
	int write, mkdir, remove, symlink;
} writes[] = {
	{"w/a", 0, 0, 0, 0},
	{"r/a", -EROFS, -EROFS, -EROFS, -EROFS},
	{"w/docs/fixed/a", -EROFS, -EROFS, -EROFS, -EROFS},
	{"elsewhere", -EACCES, -EACCES, -EACCES, -EACCES},
	{"w/a/.env", -EACCES, -EACCES, -EACCES, -EACCES},
	{"w/gone", -EACCES, -EACCES, -EACCES, -EACCES},
	{"w/real/key", -EACCES, -EACCES, -EACCES, -EACCES},
	{"r/new", -EROFS, 0, -EROFS, -EROFS},
	{"r/new/out", 0, 0, 0, -EACCES},
	{"w/app", 0, 0, 0, -EACCES},
	{"w/link", 0, 0, -EACCES, -EACCES},
};

static struct rules *writing_rules(void)
{
	fixture_write("w/real/key", "");
	ck_assert_int_eq(symlink("real", "w/link"), 0);
	return fixture_rules(writing_policy);
}

START_TEST(change_gets_its_errno)
{
	_cleanup_rules_ struct rules *rules = writing_rules();
	_cleanup_free_ char *whole = fixture_path(writes[_i].path);
	_cleanup_free_ char *directory = path_parent(whole);
	struct decision parent, path;

	fixture_decide(rules, directory, &parent);
	fixture_decide(rules, whole, &path);
	ck_assert_int_eq(decide_write(&path), writes[_i].write);
	ck_assert_int_eq(decide_mkdir(&path), writes[_i].mkdir);
	ck_assert_int_eq(decide_remove(&path), writes[_i].remove);
	ck_assert_int_eq(decide_symlink(&parent, &path), writes[_i].symlink);
}
END_TEST

static const struct {
	const char *from, *to;
	int result;
} moves[] = {
	{"w/a", "w/b/c", 0},        {"w/app/src", "w/b", 0},    {"w/app", "w/b", -EACCES},
	{"w/docs", "w/b", -EACCES}, {"w/real", "w/b", -EACCES}, {"w/b", "w/app", -EXDEV},
};

START_TEST(move_carries_nothing_past_a_rule)
{
	_cleanup_rules_ struct rules *rules = writing_rules();
	struct decision from, to;

	fixture_decide(rules, moves[_i].from, &from);
	fixture_decide(rules, moves[_i].to, &to);
	ck_assert_int_eq(decide_move_directory(&from, &to), moves[_i].result);
}
END_TEST

void add_tests(TCase *tests)
{
	fixture_add_home(tests);
	add_table(tests, the_right_rule_wins, precedence);
	tcase_add_test(tests, too_many_live_patterns_refuse);
	add_table(tests, change_gets_its_errno, writes);
	add_table(tests, move_carries_nothing_past_a_rule, moves);
}
