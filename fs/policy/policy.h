/*
 * The policy file, read into its canonical form: a JSON object that is itself a valid policy, in which every path is a
 * canonical pattern, every list is sorted and free of repeats, and every key that has its default value is left out.
 * Policies that mean the same therefore compare equal.
 */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/digest.h"
#include "base/json.h"
#include "policy/pattern.h"

#define POLICY_SIZE_LIMIT ((size_t)4 << 20)
#define POLICY_RULE_LIMIT 50000

/* Checks one layer of a policy (load.h), and makes its paths canonical. It may lack keys that are required. */
int policy_expand(json_t *document, const struct pattern_origin *origin, json_t **ret_keys, struct error *err);
/* Makes a canonical policy of the merged layers. */
int policy_complete(json_t *keys, json_t **ret_policy, struct error *err);
/* Checks a parsed document. Applied to a canonical policy with additions, it makes that canonical again. */
int policy_canonical(json_t *document, const struct pattern_origin *origin, json_t **ret_policy, struct error *err);

/* `identity` is that of a loaded policy (load.h). */
struct digest policy_digest(const json_t *identity, const char *session);

/* The pattern of an entry in a list such as "deny": a string, or an object with "path". */
const char *policy_entry_path(const json_t *entry);
/* "none" or "native". The default, "system", is not in a canonical policy. */
bool policy_has_base(const json_t *policy, const char *base);
bool policy_has_native(const json_t *policy);
bool policy_shows_existence(const json_t *policy);
/* Whether the policy needs a read-write mount. */
bool policy_is_writable(const json_t *policy);
/* "reads" or "changes". */
bool policy_records(const json_t *policy, const char *what);
bool policy_has_db_mode(const json_t *policy, const char *mode);
/* The patterns that the session can write beneath through the view. */
void policy_write_patterns(const json_t *policy, struct strings *out);
bool policy_owner(const json_t *policy, uid_t *ret_uid, gid_t *ret_gid);
