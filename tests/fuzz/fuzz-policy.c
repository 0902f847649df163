/* The input is a policy file. */
#include "base/path.h"
#include "base/text.h"
#include "rules/enforce.h"
#include "target.h"

static void check_reads_back(const json_t *policy)
{
	_cleanup_buffer_ struct buffer text = {0};
	_cleanup_error_ struct error err = {0};
	_cleanup_json_ json_t *again = NULL;

	/* From another origin: nothing may be left to expand. */
	json_print(&text, policy, JSON_INDENT(1));
	REQUIRE(policy_read(&text, "again", &(struct pattern_origin){"/other", "/other"}, &again, &err) == 0);
	REQUIRE(json_equal(policy, again));
	REQUIRE(text_equal(policy_digest(policy, FUZZ_SESSION).hex, policy_digest(again, FUZZ_SESSION).hex));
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
		_cleanup_free_ char *path = pattern_path(json_string_value(entry), FUZZ_SESSION);
		_cleanup_free_ char *child = path_join(path, "child");

		REQUIRE(!allows(rules, child, NEED_WRITE) || policy_is_writable(rules->spec.policy));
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
	check_list(rules, "deny", true);
	check_list(rules, "absent", true);
	json_decref(rules_grants_to_json(rules));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_buffer_ struct buffer bytes = target_bytes(data, size);
	_cleanup_error_ struct error err = {0};
	_cleanup_json_ json_t *policy = NULL;

	if (policy_read(&bytes, "policy.json", &target_origin, &policy, &err) < 0) {
		REQUIRE(err.code == ERR_POLICY_INVALID);
		target_check_error(&err);
		return 0;
	}
	check_reads_back(policy);
	check_rules(policy);
	return 0;
}
