#include "session/last-run.h"

void last_run_save(const struct session *session, const struct last_run *run)
{
	_cleanup_error_ struct error ignored = {0};
	_cleanup_json_ json_t *saved = NULL;

	if (!run->status && !session->spec.shared)
		return;
	saved = json_pack("{s:I, s:i, s:o, s:o}", "started_ms", (json_int_t)run->started_ms, "status", run->status,
			  "program", json_text(run->program), "directory", json_text(run->directory));
	store_set_last_run(session->registry->store, session->id, saved, &ignored);
}

void last_run_get(const struct session *session, struct last_run *ret)
{
	const json_t *saved = json_object_get(json_object_get(session->record, "spec"), "last_run");

	*ret = (struct last_run){saved ? json_get_integer(saved, "started_ms")
				       : json_get_integer(session->record, "opened_ms"),
				 (int)json_get_integer(saved, "status"), json_get_string(saved, "program"),
				 json_get_string(saved, "directory")};
}
