/*
 * What `grant` and `revoke` have changed in an open view. A spec with amendments has these members:
 *
 *   policy             the policy in force, amendments included. The server knows no other.
 *   unamended_policy   the policy that policy_digest is of
 *   amendments         [{"path","resolved","access"}], one for each path, and a directory before what it holds
 *   once_writable      the pattern of every write amendment so far. The session may have left links there.
 *
 * The policy in force is always made anew from the other two, so an amendment that is dropped leaves no rule behind.
 */
#pragma once

#include "rules/rules.h"

struct amendment {
	const char *path;   /* from amendment_parse_path() */
	const char *access; /* "read", "write" or "deny" */
};

/* Makes a literal path absolute and normal. USAGE if a policy cannot name it. */
int amendment_parse_path(const char *text, char **ret_path, struct error *err);

json_t *amendments_base_policy(const struct spec *spec);
/* The same session as if it had no amendments. */
void amendments_strip(const struct spec *spec, struct spec *ret);
struct rules *amendments_base_rules(const struct spec *spec);
/* The same session with one more. GRANT_OVERRULED if the policy does not let a grant take effect. */
int amendments_add(const struct spec *spec, struct amendment amendment, struct spec *ret, struct error *err);
/* Gives `plain`, which has a new policy, the amendments of `old` that it does not overrule, and says so in `notes`. */
int amendments_carry_over(const struct spec *old, const struct spec *plain, json_t *notes, struct spec *ret,
			  struct error *err);
/* What `rules`, which have the amendment, give at its path. A read grant leaves writable what was. */
const char *amendments_access_in_force(struct rules *rules, struct amendment amendment);
