#include "rules/enforce.h"

#include "access/tree.h"
#include "access/verify.h"
#include "base/text.h"

static int check_from(const struct rules *rules, const struct native *bind, struct error *err)
{
	_cleanup_free_ char *displaced = rule_describe(bind_find_displaced(bind));
	_cleanup_free_ char *source = position_path(bind->source);

	if (displaced) {
		error_set(err, ERR_POLICY_UNENFORCEABLE, "the bind %s shows %s, so \"%s\" cannot apply there",
			  bind->rule->pattern, source, displaced);
		return error_hint(err, "remove that rule, or give the bind another \"path\"");
	}
	/* The view guards a bind's own path, but not its source, which is opened by name after this check. */
	if (bind->source != bind->position && bind->source->parent && !link_is_trusted(rules->writable, bind->source)) {
		error_set(err, ERR_POLICY_UNENFORCEABLE,
			  "the bind %s is from %s, which a session could replace with a link", bind->rule->pattern,
			  source);
		return error_hint(err, "keep what \"from\" names outside the directories that sessions write");
	}
	return 0;
}

static int check_bind(const struct rules *rules, const struct native *bind, struct error *err)
{
	bool is_own_file = bind->source == rules->manifest_position || bind->source == rules->db_position, excusable;
	const struct rule *defeated = bind_find_defeated(rules->tree, bind, is_own_file, &excusable);
	_cleanup_free_ char *description = rule_describe(defeated);

	if (!defeated)
		return check_from(rules, bind, err);
	error_set(err, ERR_POLICY_UNENFORCEABLE,
		  "the bind %s is mounted outside the view, where \"%s\"%s cannot be enforced", bind->rule->pattern,
		  description, defeated->hides_other_sessions ? " (which hides other sessions' files)" : "");
	if (text_equal(defeated->pattern, "/sys"))
		return error_hint(err, "of sysfs, only " CPU_TOPOLOGY " can be bound, read-only");
	if (!excusable)
		return -1;
	return error_hint(err,
			  "grant it with \"read\" or \"write\" instead, or accept the gap with \"unfiltered\": true");
}

static int check_verified(const struct native *bind, struct error *err)
{
	const struct position *root = verify_find_bypassed(bind);
	_cleanup_free_ char *path = root ? position_path(root) : NULL;

	if (!root)
		return 0;
	error_set(err, ERR_POLICY_UNENFORCEABLE,
		  "the bind %s is mounted outside the view, where the skills in %s cannot be verified",
		  bind->rule->pattern, path);
	return error_hint(err,
			  "grant it with \"read\" instead, keep it apart from \"skills.within\", or accept the gap "
			  "with \"unfiltered\": true");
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
		if (native->rule->kind == RULE_BIND &&
		    (check_bind(rules, native, err) < 0 || check_verified(native, err) < 0))
			return -1;
	}
	return 0;
}
