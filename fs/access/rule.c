#include "access/rule.h"

#include "access/tree.h"
#include "base/alloc.h"
#include "base/text.h"

bool rule_is(const struct rule *rule, enum rule_kind kind)
{
	return rule && rule->kind == kind;
}

bool rule_is_carve_out(const struct rule *rule)
{
	return rule_is(rule, RULE_DENY) || rule_is(rule, RULE_ABSENT) || rule_is(rule, RULE_RESERVED);
}

bool rule_is_final(const struct rule *rule)
{
	return rule_is(rule, RULE_INFO) || rule_is(rule, RULE_RESERVED);
}

bool rule_grants_read(const struct rule *rule)
{
	return rule_is(rule, RULE_READ) || rule_is(rule, RULE_PROJECTION) || rule_grants_write(rule);
}

bool rule_grants_write(const struct rule *rule)
{
	return rule_is(rule, RULE_WRITE) || rule_is(rule, RULE_PRIVATE);
}

bool rule_restricts(const struct rule *rule)
{
	return !rule->from_base_profile && rule->kind != RULE_WRITE && rule->kind != RULE_EXCEPTION &&
	       !rule->only_new && !rule->for_temporaries;
}

bool rule_is_native(const struct rule *rule)
{
	return rule_is(rule, RULE_SCRATCH) || rule_is(rule, RULE_BIND);
}

bool rule_outranks(const struct rule *rule, const struct rule *other)
{
	/* Line 2 of "Precedence" in docs/policy.md. */
	static const enum rule_kind strictest_first[] = {RULE_INFO,    RULE_RESERVED, RULE_DENY,    RULE_ABSENT,
							 RULE_SCRATCH, RULE_BIND,     RULE_PRIVATE, RULE_PROJECTION,
							 RULE_READ,    RULE_WRITE};

	for (size_t i = 0; i < COUNT_OF(strictest_first) && other->kind != strictest_first[i]; i++)
		if (rule->kind == strictest_first[i])
			return true;
	return false;
}

const struct rule *tree_first_rule(const struct tree *tree)
{
	return tree->rules;
}

const struct rule *rule_next(const struct rule *rule)
{
	return rule ? rule->next : NULL;
}

const char *rule_key(const struct rule *rule)
{
	return rule ? rule->key : NULL;
}

const char *rule_pattern(const struct rule *rule)
{
	return rule ? rule->pattern : NULL;
}

const char *rule_link_target(const struct rule *rule)
{
	return rule ? rule->link_target : NULL;
}

bool rule_has_exceptions(const struct rule *rule)
{
	return rule && rule->except_group;
}

bool rule_has_wildcard(const struct rule *rule)
{
	return rule && rule->has_wildcard;
}

bool rule_is_from_base_profile(const struct rule *rule)
{
	return rule && rule->from_base_profile;
}

bool rule_is_from_command_line(const struct rule *rule)
{
	return rule && rule->from_command_line;
}

bool rule_is_from_manifest(const struct rule *rule)
{
	return rule && rule->from_manifest;
}

bool rule_hides_other_sessions(const struct rule *rule)
{
	return rule && rule->hides_other_sessions;
}

bool rule_is_unlogged(const struct rule *rule)
{
	return rule && rule->unlogged;
}

bool rule_is_uncached(const struct rule *rule)
{
	return rule && rule->uncached;
}

bool rule_is_private_db(const struct rule *rule)
{
	return rule && rule->is_private_db;
}

bool rule_is_overruled(const struct rule *rule)
{
	return rule && rule->overruled;
}

char *rule_describe(const struct rule *rule)
{
	return rule ? xasprintf("%s: %s", rule->key, rule->pattern + (text_after(rule->pattern, "/**/") ? 1 : 0))
		    : NULL;
}
