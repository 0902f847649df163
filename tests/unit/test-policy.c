/* Reading a policy: what counts as the same policy, its errors and limits, and its digest. */
#include <string.h>

#include "fixture.h"
#include "policy/load.h"

static json_t *read_policy(const char *json, struct error *err)
{
	_cleanup_buffer_ struct buffer text = fixture_json(json);
	_cleanup_loaded_policy_ struct loaded_policy loaded = {0};

	policy_load(&(struct policy_request){"p.json", &text, .origin = {"/home/u", "/policies"}}, &loaded, err);
	return json_incref(loaded.policy);
}

static struct digest digest_for(const char *json, const char *session)
{
	_cleanup_error_ struct error err = {0};
	_cleanup_json_ json_t *policy = read_policy(json, &err);

	ck_assert_msg(policy, "%s", err.message);
	return policy_digest(policy, session);
}

/* Sessions that outlive an upgrade are matched by digest. If this test fails, change the code, never these values. */
static const struct {
	const char *policy, *digest;
} pinned[] = {
	{"{'version': 1}", "2430f1a2ad2982d0067885488a4c89e21ad1d7c83b115ba8f1b20acc88dfaea8"},
	{"{'version': 1, 'manifest': '~/m/${session}.json', 'skills': {'within': '/store', 'from': '/s/*'},"
	 "'session_db': {'path': '/d.db', 'mode': 'rows', 'tables': {'t': 'id', 'a': '*'}},"
	 "'read': ['b', '/opt/a\\\\*'], 'write': '/w', 'deny': '**/.env', 'scratch': '/s', 'base': 'none',"
	 "'bind': ['/srv', {'path': '/run/a.sock', 'write': true}], 'network': 'host', 'owner': '7',"
	 "'env': {'keep': ['B', 'A'], 'set': {'C': '\\u00e9'}}}",
	 "03cb05195aa4ee55903b4aec118e5f8f015bec5801e69952027594f8fb3188e3"},
};

START_TEST(digest_never_changes)
{
	struct digest digest = digest_for(pinned[_i].policy, "me");

	ck_assert_str_eq(digest.hex, pinned[_i].digest);
}
END_TEST

static const struct {
	const char *one, *other;
	bool same;
} pairs[] = {
	{"'read': ['/b', '/a', '/b']", "'read': ['/a', '/b']", true},
	{"'read': '//a/'", "'read': ['/a/**']", true},
	{"'read': '~/a'", "'read': '/home/u/a'", true},
	{"'read': '/a', 'deny': '/b'", "'deny': '/b', /* why */ 'read': '/a',", true},
	{"'base': 'system', 'network': 'none', 'read': [], 'env': {}", "", true},
	{"'bind': '/a'", "'bind': [{'path': '/a', 'write': false}]", true},
	{"'owner': '7'", "'owner': '7:7'", true},
	{"'limits': {'scratch': '1G'}", "'limits': {'scratch': '1024M'}", true},
	{"'limits': {'scratch': '1K'}", "'limits': {'scratch': 1024}", true},
	{"'network': {'forward': ['[0::1]:080', 'A.b:1', 'a.b:1']}", "'network': {'forward': ['a.b:1', '[::1]:80']}",
	 true},
	{"'network': {'forward': []}", "", true},
	{"'network': {'forward': 'a:1'}", "'network': {'forward': 'a:2'}", false},
	{"'limits': {}", "", true},
	{"'limits': {'scratch': '1K'}", "'limits': {'scratch': '1025'}", false},
	{"'read': '/a'", "'write': '/a'", false},
	{"'deny': '/a'", "'absent': '/a'", false},
	{"'read': '/a*'", "'read': '/a\\\\*'", false},
	{"'bind': '/a'", "'bind': {'path': '/a', 'unfiltered': true}", false},
	{"'base': 'none'", "", false},
};

START_TEST(digest_follows_meaning)
{
	_cleanup_free_ char *one = xasprintf("{'version': 1, %s}", pairs[_i].one);
	_cleanup_free_ char *other = xasprintf("{'version': 1, %s}", pairs[_i].other);

	ck_assert_int_eq(!strcmp(digest_for(one, "me").hex, digest_for(other, "me").hex), pairs[_i].same);
}
END_TEST

START_TEST(digest_holds_the_id_only_where_it_expands)
{
	ck_assert(strcmp(digest_for(pinned[0].policy, "you").hex, pinned[0].digest) == 0);
	ck_assert(strcmp(digest_for(pinned[1].policy, "you").hex, pinned[1].digest) != 0);
}
END_TEST

static const struct {
	const char *policy, *message;
} mistakes[] = {
	{"", "line 1: the file is empty"},
	{"[]", "must be an object"},
	{"{}", "\"version\" is required"},
	{"{'version': 2}", "version: must be the number 1"},
	{"{'version': '1'}", "version: must be the number 1"},
	{"{'version': 1,\n'read': [],\n'read': []}", "line 3: duplicate object key"},
	{"{'version': 1, 'raed': []}", "unknown key \"raed\"; did you mean \"read\"?"},
	{"{'version': 1, 'env': {'kep': []}}", "env: unknown key \"kep\"; did you mean \"keep\"?"},
	{"{'version': 1, 'read': [7]}", "read: a path must be a string"},
	{"{'version': 1, 'write': {'path': '/x', 'native': true}}",
	 "write: a path must be a string; only \"read\" and \"private\" take \"native\""},
	{"{'version': 1, 'deny': null}", "deny: a path must be a string"},
	{"{'version': 1, 'deny': '/a\\u0000b'}", "line 1"},
	{"{'version': 1, 'write': '/a/**/b'}", "write: \"/a/**/b\""},
	{"{'version': 1, 'manifest': '/*.json'}", "takes no wildcard"},
	{"{'version': 1, 'skills': {'from': '/s', 'within': '/a'}}", "needs \"manifest\""},
	{"{'version': 1, 'skills': {'from': '/s', 'within': []}}", "\"within\" is required"},
	{"{'version': 1, 'skills': {'from': 's', 'within': '/a'}}", "JSON Pointer"},
	{"{'version': 1, 'session_db': {'path': '/d'}}", "\"mode\" is required"},
	{"{'version': 1, 'session_db': {'path': '/d', 'mode': 'rows'}}", "needs \"tables\""},
	{"{'version': 1, 'session_db': {'path': '/d', 'mode': 'member', 'tables': {'t': 'c'}}}", "\"rows\" only"},
	{"{'version': 1, 'bind': {'path': '/a', 'write': 'false'}}", "true or false"},
	{"{'version': 1, 'network': 'all'}", "must be \"none\" or \"host\", not \"all\""},
	{"{'version': 1, 'network': {'forward': '3128'}}", "is not HOST:PORT"},
	{"{'version': 1, 'network': {'forward': ':80'}}", "is not HOST:PORT"},
	{"{'version': 1, 'network': {'forward': 'a:0'}}", "is not HOST:PORT"},
	{"{'version': 1, 'network': {'forward': 'a:65536'}}", "is not HOST:PORT"},
	{"{'version': 1, 'network': {'forward': 'a:http'}}", "is not HOST:PORT"},
	{"{'version': 1, 'network': {'forward': '::1:80'}}", "is not HOST:PORT"},
	{"{'version': 1, 'network': {'forward': '[a]:80'}}", "is not HOST:PORT"},
	{"{'version': 1, 'network': {'forward': '[:80'}}", "is not HOST:PORT"},
	{"{'version': 1, 'network': {'forward': '010.0.0.1:80'}}", "is not HOST:PORT"},
	{"{'version': 1, 'network': {'forward': '0x7f.1:80'}}", "is not HOST:PORT"},
	{"{'version': 1, 'network': {'forward': '1.2.3.256:80'}}", "is not HOST:PORT"},
	{"{'version': 1, 'network': {'forward': 'http://a:80'}}", "is not HOST:PORT"},
	{"{'version': 1, 'network': {'forward': '*.a:80'}}", "is not HOST:PORT"},
	{"{'version': 1, 'network': {'forward': [80]}}", "must be a string"},
	{"{'version': 1, 'network': {'forward': ['a:80', 'b:80']}}", "would both answer at 127.0.0.1:80"},
	{"{'version': 1, 'network': ['a:80']}", "or {\"forward\""},
	{"{'version': 1, 'env': {'keep': 'A=b'}}", "not the name of an environment variable"},
	{"{'version': 1, 'owner': '4294967295'}", "owner: must be"},
	{"{'version': 1, 'limits': {'scratch': 0}}", "scratch: must be a size"},
	{"{'version': 1, 'limits': {'scratch': -1}}", "scratch: must be a size"},
	{"{'version': 1, 'limits': {'scratch': '0M'}}", "scratch: must be a size"},
	{"{'version': 1, 'limits': {'scratch': 'G'}}", "scratch: must be a size"},
	{"{'version': 1, 'limits': {'scratch': '1.5G'}}", "scratch: must be a size"},
	{"{'version': 1, 'limits': {'scratch': '1GB'}}", "scratch: must be a size"},
	{"{'version': 1, 'limits': {'scratch': '1025T'}}", "scratch: must be a size"},
	{"{'version': 1, 'limits': {'scratch': '18446744073709551617'}}", "scratch: must be a size"},
	{"{'version': 1, 'limits': {'scratch': null}}", "scratch: must be a size"},
	{"{'version': 1, 'owner': 'root'}", "owner: must be"},
};

START_TEST(mistake_names_the_file_and_the_place)
{
	_cleanup_error_ struct error err = {0};

	ck_assert_ptr_null(read_policy(mistakes[_i].policy, &err));
	ck_assert_int_eq(err.code, ERR_POLICY_INVALID);
	ck_assert_msg(strstr(err.message, "p.json: ") && strstr(err.message, mistakes[_i].message), "%s", err.message);
}
END_TEST

START_TEST(rules_are_limited)
{
	_cleanup_buffer_ struct buffer text = {0};
	_cleanup_error_ struct error err = {0};
	_cleanup_json_ json_t *policy = NULL;

	buffer_add(&text, "{'version': 1, 'read': [");
	for (int i = 0; i < 50000; i++)
		buffer_printf(&text, "'/%d',", i);
	buffer_add(&text, "]}");
	policy = read_policy(text.data, &err);
	ck_assert_uint_eq(json_array_size(json_object_get(policy, "read")), 50000);
	buffer_truncate(&text, text.length - 1);
	buffer_add(&text, ", 'deny': '/x'}");
	ck_assert_ptr_null(read_policy(text.data, &err));
	ck_assert_ptr_nonnull(strstr(err.message, "50,000"));
}
END_TEST

START_TEST(spec_keeps_a_member_that_is_replaced)
{
	struct rules *rules = fixture_rules("'read': '/usr'");
	_cleanup_json_ json_t *old = json_incref(json_object_get(rules->spec.json, "runtime_dir"));

	json_object_set_new(rules->spec.json, "runtime_dir", json_string("/elsewhere"));
	ck_assert_ptr_eq(rules->spec.runtime_dir, json_string_value(old));
	ck_assert_uint_eq(old->refcount, 2);
	rules_free(rules);
	ck_assert_uint_eq(old->refcount, 1);
}
END_TEST

void add_tests(TCase *tests)
{
	add_table(tests, digest_never_changes, pinned);
	add_table(tests, digest_follows_meaning, pairs);
	tcase_add_test(tests, digest_holds_the_id_only_where_it_expands);
	add_table(tests, mistake_names_the_file_and_the_place, mistakes);
	tcase_add_test(tests, rules_are_limited);
	tcase_add_test(tests, spec_keeps_a_member_that_is_replaced);
}
