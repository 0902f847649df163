/* The input is a policy file. It can extend the profiles, and use the variables of load(). */
#include "base/path.h"
#include "base/text.h"
#include "policy/env.h"
#include "policy/load.h"
#include "policy/merge.h"
#include "rules/enforce.h"
#include "target.h"

static int load(struct buffer *text, struct loaded_policy *ret, struct error *err)
{
	_cleanup_json_ json_t *variables = json_pack("{s:s, s:s, s:s, s:s}", "cwd", FUZZ_HOME "/src", "dir",
						     FUZZ_HOME "/a b", "odd", "**?${session}\\~ ", "up", "..");
	struct policy_request request = {"policy.json", text, .origin = target_origin};

	request.origin.variables = variables;
	return policy_load(&request, ret, err);
}

static void check_reads_back(const struct loaded_policy *loaded)
{
	_cleanup_buffer_ struct buffer text = {0};
	_cleanup_error_ struct error err = {0};
	_cleanup_loaded_policy_ struct loaded_policy again = {0};

	/* From another origin, and without variables: nothing may be left to expand or to extend. */
	json_print(&text, loaded->policy, JSON_INDENT(1));
	REQUIRE(policy_load(&(struct policy_request){"again", &text, .origin = {"/other", "/other"}}, &again, &err) ==
		0);
	REQUIRE(json_equal(loaded->policy, again.policy));
	REQUIRE(!json_array_size(json_object_get(again.source, "policy_files")));
	/* Only a shipped profile makes the digest that of anything but the rules. */
	REQUIRE(json_array_size(json_object_get(loaded->source, "policy_files")) ||
		text_equal(policy_digest(loaded->identity, FUZZ_SESSION).hex,
			   policy_digest(again.identity, FUZZ_SESSION).hex));
}

/* A policy that is laid over itself stays the same. */
static void check_merges_with_itself(json_t *policy)
{
	_cleanup_error_ struct error err = {0};
	_cleanup_json_ json_t *merged = NULL;
	struct merge merge = merge_new();

	merge_add_keys(&merge, policy, false);
	merge_add_keys(&merge, policy, false);
	REQUIRE(policy_complete(merge.keys, &merged, &err) == 0 && json_equal(policy, merged));
	merge_clear(&merge);
}

static void check_env_paths(const json_t *policy)
{
	const char *name;
	json_t *pattern;

	json_object_foreach (policy_env_member(policy, "paths"), name, pattern) {
		_cleanup_free_ char *value = policy_env_value(policy, FUZZ_SESSION, name);

		REQUIRE(value && *value == '/' && !pattern_has_wildcard(json_string_value(pattern)));
		REQUIRE(!json_object_get(policy_env_member(policy, "set"), name));
	}
}

static bool allows(const struct rules *rules, const char *path, enum need need)
{
	struct decision decision;

	decide_path(rules->tree, path, &decision);
	return access_meets(decision.access, need);
}

/* Decides on the path that each rule spells, a wildcard standing for itself, and on a name beneath it. */
static void check_list(const struct rules *rules, const char *key, bool carve_out)
{
	const json_t *entry;
	size_t i;

	json_array_foreach (json_object_get(rules->spec.policy, key), i, entry) {
		_cleanup_free_ char *path = pattern_path(policy_entry_path(entry), FUZZ_SESSION);
		_cleanup_free_ char *child = path_join(path, "child");

		REQUIRE(!allows(rules, child, NEED_WRITE) || policy_is_writable(rules->spec.policy));
		/* An exception may match the same path. */
		if (json_object_get(entry, "except"))
			continue;
		/* Elsewhere the host's links may lead to a path that another rule covers. */
		REQUIRE(!carve_out || !path_covers(FUZZ_HOME, path) || !allows(rules, path, NEED_READ));
	}
}

static void check_rules(json_t *policy)
{
	_cleanup_error_ struct error err = {0};
	_cleanup_spec_ struct spec spec = {0};
	_cleanup_rules_ struct rules *rules = NULL;

	target_spec(policy, &spec);
	rules = rules_new(&spec, NULL, NULL);
	if (rules_check_enforceable(rules, &err) < 0) {
		target_check_error(&err);
		return;
	}
	REQUIRE(!allows(rules, FUZZ_HOME "/state/state.db", NEED_READ));
	REQUIRE(!allows(rules, FUZZ_HOME "/run/other/view", NEED_READ));
	REQUIRE(!allows(rules, "/proc/1/root", NEED_READ));
	check_list(rules, "read", false);
	check_list(rules, "write", false);
	check_list(rules, "private", false);
	check_list(rules, "deny", true);
	check_list(rules, "absent", true);
	json_decref(rules_grants_to_json(rules));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_buffer_ struct buffer bytes = target_bytes(data, size);
	_cleanup_error_ struct error err = {0};
	_cleanup_loaded_policy_ struct loaded_policy loaded = {0};

	if (load(&bytes, &loaded, &err) < 0) {
		REQUIRE(err.code == ERR_POLICY_INVALID || text_equal(json_get_string(err.details, "key"), "extends"));
		REQUIRE(json_get_string(err.details, "file"));
		target_check_error(&err);
		return 0;
	}
	check_reads_back(&loaded);
	check_merges_with_itself(loaded.policy);
	check_env_paths(loaded.policy);
	check_rules(loaded.policy);
	return 0;
}
