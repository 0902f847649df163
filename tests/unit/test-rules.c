/* A policy laid onto a real directory: links, skills, the manifest's state, and which binds can be enforced. */
#include <string.h>

#include "fixture.h"
#include "rules/enforce.h"

#define MANIFEST "'manifest': 'm/${session}.json'"
#define SKILLS MANIFEST ", 'skills': {'from': '/*', 'within': 'store'}"

static void name_skill(const char *root)
{
	_cleanup_free_ char *path = fixture_path(root);
	_cleanup_free_ char *manifest = xasprintf("['%s']", path);

	fixture_write("m/me.json", manifest);
}

static const struct {
	const char *policy, *root;
	enum skill_state state;
} skills[] = {
	{SKILLS, "store/a", SKILL_OK},
	{SKILLS, "store/later", SKILL_MISSING},
	{SKILLS, "store/*", SKILL_MISSING},
	{SKILLS, "store/a/file/b", SKILL_MISSING},
	{SKILLS, "store", SKILL_REFUSED},
	{SKILLS, "store/../secret", SKILL_REFUSED},
	{SKILLS, "store/out", SKILL_REFUSED},
	{SKILLS, "store/in", SKILL_OK},
	{SKILLS ", 'write': 'store'", "store/in", SKILL_REFUSED},
	{SKILLS ", 'deny': '~'", "store/a", SKILL_OK},
	{SKILLS ", 'deny': 'store'", "store/a", SKILL_REFUSED},
};

START_TEST(skill_is_granted_only_within_its_root)
{
	_cleanup_rules_ struct rules *rules = NULL;
	_cleanup_json_ json_t *grants = NULL;
	struct decision decision;
	size_t listed = 0, i;
	json_t *grant;

	fixture_write("store/a/file", "");
	fixture_write("secret/key", "");
	ck_assert(symlink("../secret", "store/out") == 0 && symlink("a", "store/in") == 0);
	name_skill(skills[_i].root);
	rules = fixture_rules(skills[_i].policy);
	ck_assert_uint_eq(rules->skill_count, 1);
	ck_assert_int_eq(rules->skills[0].state, skills[_i].state);
	fixture_decide(rules, "store/a/file", &decision);
	ck_assert_int_eq(decision.access == ACCESS_READ, skills[_i].state == SKILL_OK);
	fixture_decide(rules, "secret/key", &decision);
	ck_assert_int_eq(decision.access, ACCESS_REFUSED);
	grants = rules_grants_to_json(rules);
	json_array_foreach (grants, i, grant)
		listed += !strcmp(json_get_string(grant, "source"), "skills");
	ck_assert_uint_eq(listed, skills[_i].state != SKILL_REFUSED);
}
END_TEST

static const char *const barred_roots[] = {"store/a", "store/a/deeper"};

START_TEST(skill_that_the_host_hides_is_neither_ok_nor_missing)
{
	_cleanup_rules_ struct rules *rules = NULL;
	uid_t uid = geteuid();

	fixture_write("store/a/deeper/file", "");
	name_skill(barred_roots[_i]);
	/* Root ignores mode bits. */
	ck_assert(chmod("store", 0) == 0 && seteuid(uid ? uid : 65534) == 0);
	rules = fixture_rules(SKILLS);
	ck_assert(seteuid(uid) == 0 && chmod("store", 0755) == 0);
	ck_assert_uint_eq(rules->skill_count, 1);
	ck_assert_int_eq(rules->skills[0].state, SKILL_REFUSED);
}
END_TEST

START_TEST(within_root_is_marked_but_not_opened)
{
	_cleanup_rules_ struct rules *rules = fixture_rules(SKILLS);
	struct decision decision;

	fixture_decide(rules, "store", &decision);
	ck_assert(position_leads_to_within(decision.position));
	ck_assert(position_leads_to_within(position_parent(decision.position)));
	ck_assert_int_eq(decision.access, ACCESS_REFUSED);
}
END_TEST

static const struct {
	const char *file, *content, *state;
} manifests[] = {
	{"m/me.json", "{}", "ok"},         {"m/me.json", "{", "corrupt"}, {"m/me.json", "", "corrupt"},
	{"m/you.json", "", "missing"},     {"elsewhere", "", "missing"},  {"m", "", "missing"},
	{"m/me.json/a", "", "unreadable"},
};

START_TEST(manifest_state_is_truthful)
{
	_cleanup_rules_ struct rules *rules = NULL;

	fixture_write(manifests[_i].file, manifests[_i].content);
	rules = fixture_rules(MANIFEST);
	ck_assert_str_eq(live_file_state_name(rules->manifest.state), manifests[_i].state);
}
END_TEST

/* "w/link" is a link to "real". */
static const struct {
	const char *policy;
	enum access access;
} links[] = {
	{"'read': 'w/link'", ACCESS_READ},
	{"'read': 'w/link', 'write': 'w'", ACCESS_REFUSED},
	{"'read': 'w/link', 'bind': {'path': 'w', 'write': true}", ACCESS_REFUSED},
	{"'read': 'real', 'deny': 'w/link/key'", ACCESS_REFUSED},
	{"'read': 'w/link', 'deny': 'w/*/key'", ACCESS_REFUSED},
};

START_TEST(link_narrows_but_widens_only_if_trusted)
{
	_cleanup_rules_ struct rules *rules = NULL;
	struct decision decision;

	fixture_write("real/key", "");
	ck_assert(mkdir("w", 0755) == 0 && symlink("../real", "w/link") == 0);
	rules = fixture_rules(links[_i].policy);
	fixture_decide(rules, "real/key", &decision);
	ck_assert_int_eq(decision.access, links[_i].access);
}
END_TEST

static const struct {
	const char *policy;
	bool enforceable;
} binds[] = {
	{"'bind': 'a', 'deny': 'b'", true},
	{"'bind': 'a', 'deny': '**/.env'", false},
	{"'bind': {'path': 'a', 'unfiltered': true}, 'deny': '**/.env'", true},
	{"'bind': {'path': '~', 'unfiltered': true}", false},
	{MANIFEST ", 'bind': {'path': 'm', 'unfiltered': true}", false},
	{MANIFEST ", 'bind': {'path': 'm/you.json', 'unfiltered': true}", false},
	{MANIFEST ", 'bind': 'm/me.json'", true},
	{"'manifest': 'm/${session}', 'bind': 'm/me'", true},
	{"'session_db': {'path': 'a/s.json', 'mode': 'member'}, 'bind': 'a/s.json'", false},
	{"'session_db': {'path': 'a/s.json', 'mode': 'member'}, 'bind': 'a/s.json.tmp'", false},
};

START_TEST(bind_never_defeats_a_rule)
{
	_cleanup_rules_ struct rules *rules = fixture_rules(binds[_i].policy);
	_cleanup_error_ struct error err = {0};

	ck_assert_int_eq(rules_check_enforceable(rules, &err) == 0, binds[_i].enforceable);
	ck_assert_int_eq(err.code, binds[_i].enforceable ? ERR_NONE : ERR_POLICY_UNENFORCEABLE);
}
END_TEST

void add_tests(TCase *tests)
{
	fixture_add_home(tests);
	add_table(tests, skill_is_granted_only_within_its_root, skills);
	add_table(tests, skill_that_the_host_hides_is_neither_ok_nor_missing, barred_roots);
	tcase_add_test(tests, within_root_is_marked_but_not_opened);
	add_table(tests, manifest_state_is_truthful, manifests);
	add_table(tests, link_narrows_but_widens_only_if_trusted, links);
	add_table(tests, bind_never_defeats_a_rule, binds);
}
