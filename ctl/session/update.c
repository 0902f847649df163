#include "session/update.h"

#include "base/alloc.h"
#include "base/text.h"
#include "repository/repository.h"
#include "rules/native.h"
#include "session/handoff-terms.h"
#include "session/lifecycle.h"
#include "store/generations.h"

static bool same_member(const json_t *a, const json_t *b, const char *key)
{
	return (!json_object_get(a, key) && !json_object_get(b, key)) ||
	       json_equal(json_object_get(a, key), json_object_get(b, key));
}

static int check_live(const struct spec *old, const json_t *policy, struct error *err)
{
	static const char *const fixed[] = {"bind",    "scratch", "private", "base",   "env",
					    "network", "record",  "owner",   "handoff"};
	_cleanup_buffer_ struct buffer changed = {0};

	if (old->wrap) {
		error_set(err, ERR_POLICY_NEEDS_RESTART,
			  "the policy of session %s is made from bubblewrap's command line", old->session);
		return error_hint(err, "start isoctl wrap again, with the new policy");
	}
	for (size_t i = 0; i < COUNT_OF(fixed); i++)
		if (!same_member(old->policy, policy, fixed[i]))
			buffer_printf(&changed, "%s\"%s\"", changed.length ? ", " : "", fixed[i]);
	if (!same_member(json_object_get(old->policy, "limits"), json_object_get(policy, "limits"), "scratch"))
		buffer_printf(&changed, "%s\"scratch\" in \"limits\"", changed.length ? ", " : "");
	/* It can name another path. But the settings that it gives git are in the environment. */
	if (!json_object_get(old->policy, "repository") != !json_object_get(policy, "repository"))
		buffer_printf(&changed, "%swhether there is a \"repository\"", changed.length ? ", " : "");
	if (changed.length)
		return error_set(err, ERR_POLICY_NEEDS_RESTART, "%s cannot change while session %s is open",
				 changed.data, old->session);
	if (policy_is_writable(policy) && !spec_mounts_writable(old))
		return error_set(err, ERR_POLICY_NEEDS_RESTART,
				 "session %s was mounted read-only, so it cannot take a first write grant",
				 old->session);
	return 0;
}

static char *entry_text(const json_t *entry)
{
	struct buffer text = {0};

	json_print(&text, entry, JSON_COMPACT | JSON_SORT_KEYS);
	return buffer_take(&text);
}

/*
 * A running sandbox keeps its mounts, also of a directory that has gone since, and no new rule would reach into them.
 * They are noted in `spec`, whose rules may no longer mount them all.
 */
static int check_native(const struct spec *old, const struct spec *spec, const struct rules *rules, struct error *err)
{
	/* Only a view that sandboxes join can have more than at its start. The old paths may be on a disk that hangs.
	 */
	_cleanup_rules_ struct rules *old_rules =
		old->shared && policy_has_native(old->policy) ? rules_new(old, NULL, NULL) : NULL;
	_cleanup_strings_ struct strings mounted = {0};
	const json_t *path;
	size_t i;

	if (old_rules)
		rules_find_native(old_rules, &mounted);
	json_array_foreach (json_object_get(old->json, "native"), i, path)
		strings_add(&mounted, json_string_value(path));
	for (i = 0; i < mounted.count; i++)
		if (!rules_keep_native(rules, mounted.items[i]))
			return error_set(
				err, ERR_POLICY_NEEDS_RESTART,
				"%s is mounted past the view of session %s, where the new policy would not hold",
				mounted.items[i], old->session);
	strings_sort_unique(&mounted);
	if (mounted.count)
		json_object_set_new(spec->json, "native", json_from_strings(&mounted));
	return 0;
}

/* What `one` has and `other` lacks, as [{"key","value"}]: each entry of a list, and other members whole. */
static json_t *difference(json_t *one, const json_t *other)
{
	json_t *found = json_array(), *value, *entry;
	const char *key;
	size_t i;

	json_object_foreach (one, key, value) {
		_cleanup_json_ json_t *known = json_object();

		if (same_member(one, other, key))
			continue;
		if (!json_is_array(value))
			json_array_append_new(found, json_pack("{s:s, s:O}", "key", key, "value", value));
		json_array_foreach (json_object_get(other, key), i, entry) {
			_cleanup_free_ char *text = entry_text(entry);

			json_object_set(known, text, json_true());
		}
		json_array_foreach (value, i, entry) {
			_cleanup_free_ char *text = entry_text(entry);

			if (!json_object_get(known, text))
				json_array_append_new(found, json_pack("{s:s, s:O}", "key", key, "value", entry));
		}
	}
	return found;
}

static int record(const struct session *session, const struct spec *spec, struct error *err)
{
	struct store *store = session->registry->store;
	int r;

	if (store_begin(store, true, err) < 0)
		return -1;
	r = store_update_spec(store, session->id, spec->json, err);
	if (r >= 0)
		r = store_update_generation_digest(store, session->id, spec->digest, spec == &session->spec, err);
	return store_end(store, r, err);
}

/* Write state.db first: if that fails, nothing has changed. While the server runs, its spec overrides the record. */
static int apply(const struct session *session, const struct spec *spec, json_t **ret_reply, struct error *err)
{
	_cleanup_error_ struct error ignored = {0};

	if (record(session, spec, err) < 0)
		return -1;
	if (session_ask(session, json_pack("{s:s, s:O}", "command", "update", "spec", spec->json), ret_reply, err) == 0)
		return 0;
	if (err->code == ERR_SERVER_UNRESPONSIVE)
		return error_hint(err,
				  "the new policy may not be in force yet; repeat the command, or close the session");
	record(session, &session->spec, &ignored);
	return -1;
}

static void replace_policy(const struct spec *old, const struct loaded_policy *loaded, struct spec *ret)
{
	_cleanup_spec_ struct spec plain = {0};
	_cleanup_spec_ struct spec spec = {0};

	amendments_strip(old, &plain);
	spec_with_policy(&plain, loaded->policy, policy_digest(loaded->identity, old->session).hex, NULL, &spec);
	json_object_update(spec.json, loaded->source);
	spec_from_json(spec.json, ret);
}

int session_check_change(const struct session *session, const struct spec *spec, struct rules **ret_rules,
			 struct error *err)
{
	_cleanup_rules_ struct rules *rules = NULL;

	if (check_live(&session->spec, spec->policy, err) < 0 || session_check_spec(spec, &rules, err) < 0 ||
	    check_native(&session->spec, spec, rules, err) < 0 ||
	    handoff_check_stored(session->registry->store, spec, err) < 0)
		return -1;
	*ret_rules = TAKE(rules);
	return 0;
}

int session_update(struct session *session, const struct loaded_policy *loaded, json_t **ret_report,
		   struct rules **ret_rules, struct error *err)
{
	const struct spec *old = &session->spec;
	json_t *policy = loaded->policy, *previous = amendments_base_policy(old);
	_cleanup_rules_ struct rules *rules = NULL;
	_cleanup_spec_ struct spec plain = {0};
	_cleanup_spec_ struct spec spec = {0};
	_cleanup_json_ json_t *notes = json_array();
	_cleanup_json_ json_t *reply = NULL;

	if (session_require_open(session, err) < 0 || check_live(old, policy, err) < 0)
		return -1;
	replace_policy(old, loaded, &plain);
	if (repository_add_to_spec(&plain, dirs_home(), err) < 0 ||
	    amendments_carry_over(old, &plain, notes, &spec, err) < 0 ||
	    session_check_change(session, &spec, &rules, err) < 0 || apply(session, &spec, &reply, err) < 0)
		return -1;
	*ret_rules = TAKE(rules);
	*ret_report = json_pack("{s:s, s:s, s:s, s:o, s:o, s:O, s:O}", "session", session->id, "policy_digest",
				spec.digest, "previous_digest", old->digest, "added", difference(policy, previous),
				"removed", difference(previous, policy), "not_revoked",
				json_object_get(reply, "not_revoked"), "notes", notes);
	return 0;
}

int session_amend(struct session *session, struct amendment amendment, json_t **ret_report, struct rules **ret_rules,
		  struct error *err)
{
	_cleanup_rules_ struct rules *rules = NULL;
	_cleanup_spec_ struct spec spec = {0};
	_cleanup_json_ json_t *reply = NULL;

	if (session_require_open(session, err) < 0 || amendments_add(&session->spec, amendment, &spec, err) < 0 ||
	    session_check_change(session, &spec, &rules, err) < 0 || apply(session, &spec, &reply, err) < 0)
		return -1;
	*ret_rules = TAKE(rules);
	*ret_report = json_pack("{s:s, s:s, s:s, s:s, s:O, s:O, s:[]}", "session", session->id, "path", amendment.path,
				"access", amendments_access_in_force(*ret_rules, amendment), "policy_digest",
				spec.digest, "amendments", json_object_get(spec.json, "amendments"), "not_revoked",
				json_object_get(reply, "not_revoked"), "notes");
	return 0;
}

void session_show_generation(struct session *session, json_int_t generation)
{
	_cleanup_error_ struct error ignored = {0};
	json_t *spec = session->spec.json;

	if (session->state != SESSION_OPEN || json_get_integer(spec, "generation") == generation)
		return;
	json_object_set_new(spec, "generation", json_integer(generation));
	session_ask(session, json_pack("{s:s, s:O}", "command", "update", "spec", spec), NULL, &ignored);
}
