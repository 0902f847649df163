#include "support/bundle.h"

#include "base/alloc.h"

static void note_problem(struct bundle *bundle, const char *part, struct error *err)
{
	_cleanup_free_ char *message = mask_message(&bundle->mask, err->message, true);

	json_array_append_new(bundle->problems, json_pack("{s:s, s:s, s:o}", "part", part, "code",
							  error_name(err->code), "message", json_text(message)));
	error_clear(err);
}

static void add_parts(struct bundle *bundle, unsigned scope, const char *directory, const struct session *session)
{
	for (const struct bundle_part *part = bundle_parts; part->name; part++) {
		_cleanup_free_ char *name = xasprintf("%s%s.json", directory, part->name);
		_cleanup_error_ struct error err = {0};
		_cleanup_json_ json_t *value = NULL;

		if (part->scope != scope)
			continue;
		if (part->gather(bundle, session, &value, &err) < 0)
			note_problem(bundle, name, &err);
		else
			json_object_set_new(bundle->files, name, mask_json(&bundle->mask, part->rules, value));
	}
}

static int add_session(struct bundle *bundle, const char *id, struct error *err)
{
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_free_ char *name = mask_name(&bundle->mask, id);
	_cleanup_free_ char *directory = xasprintf("sessions/%s/", name);

	if (session_get(&bundle->registry, id, &session, err) == 0)
		add_parts(bundle, SCOPE_SESSION_STATUS, directory, &session);
	else if (err->code == ERR_SESSION_NOT_FOUND && bundle->mask.session)
		return -1;
	else
		note_problem(bundle, directory, err);
	if (session.spec.json)
		add_parts(bundle, SCOPE_SESSION_RECORD, directory, &session);
	return 0;
}

/* Registers every session id before anything is masked, so that none survives in a message. */
static void find_sessions(struct bundle *bundle, json_t **ret_records)
{
	_cleanup_error_ struct error err = {0};
	const json_t *record;
	size_t i;

	if (registry_open(&bundle->registry, &err) < 0 ||
	    store_list_sessions(bundle->registry.store, ret_records, &err) < 0)
		note_problem(bundle, "sessions/", &err);
	json_array_foreach (*ret_records, i, record)
		mask_add_session(&bundle->mask, json_get_string(record, "session"),
				 json_get_string(json_object_get(record, "spec"), "runtime_dir"));
}

int bundle_gather(struct bundle *ret, const char *id, bool full_paths, struct error *err)
{
	_cleanup_json_ json_t *records = NULL;
	_cleanup_free_ char *summary = NULL;
	const json_t *record;
	size_t i;

	/* The summary is made last; a placeholder keeps it first in the archive. */
	*ret = (struct bundle){.files = json_pack("{s:n}", "summary.txt"), .problems = json_array()};
	mask_init(&ret->mask, id, full_paths);
	if (id && session_id_check(id, err) < 0)
		return -1;
	find_sessions(ret, &records);
	if (id && ret->registry.store && add_session(ret, id, err) < 0)
		return -1;
	json_array_foreach (id ? NULL : records, i, record)
		if (json_get_string(record, "session"))
			add_session(ret, json_get_string(record, "session"), err);
	if (ret->registry.store)
		add_parts(ret, SCOPE_STORE, "", NULL);
	add_parts(ret, SCOPE_MACHINE, "", NULL);
	json_object_set(ret->files, "problems.json", ret->problems);
	summary = bundle_summary(ret);
	json_object_set_new(ret->files, "summary.txt", json_text(summary));
	return 0;
}

void bundle_clear(struct bundle *bundle)
{
	mask_clear(&bundle->mask);
	registry_close(&bundle->registry);
	json_decref(bundle->files);
	json_decref(bundle->problems);
}
