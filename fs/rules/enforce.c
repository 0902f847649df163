#include "rules/enforce.h"

#include "access/tree.h"

static int check_bind(const struct rules *rules, const struct native *bind, struct error *err)
{
	bool is_own_file = bind->position == rules->manifest_position || bind->position == rules->db_position,
	     excusable;
	const struct rule *defeated = bind_find_defeated(rules->tree, bind, is_own_file, &excusable);
	_cleanup_free_ char *description = rule_describe(defeated);

	if (!defeated)
		return 0;
	error_set(err, ERR_POLICY_UNENFORCEABLE,
		  "the bind %s is mounted outside the view, where \"%s\"%s cannot be enforced", bind->rule->pattern,
		  description, defeated->hides_other_sessions ? " (which hides other sessions' files)" : "");
	if (!excusable)
		return -1;
	return error_hint(err,
			  "grant it with \"read\" or \"write\" instead, or accept the gap with \"unfiltered\": true");
}

int rules_check_enforceable(const struct rules *rules, struct error *err)
{
	for (size_t i = 0; i < rules->native_count; i++) {
		const struct native *native = &rules->natives[i];

		if (native->blocked) {
			error_set(err, ERR_POLICY_UNENFORCEABLE,
				  "%s %s goes through a link that a session could have written", native->rule->key,
				  native->rule->pattern);
			return error_hint(err, "remove the link, or name its target in the policy");
		}
		if (!native->position->parent)
			return error_set(err, ERR_POLICY_UNENFORCEABLE, "%s of / would hide the whole view",
					 native->rule->key);
		if (native->rule->kind == RULE_BIND && check_bind(rules, native, err) < 0)
			return -1;
	}
	return 0;
}
