#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "record/index.h"
#include "session/record-dir.h"

/* Whether the path is new. `seen` holds the offset of each path in the log. */
static bool is_first(const struct log *log, struct index *seen, const char *path)
{
	uint64_t key = text_hash(0, path), offset;

	for (; (offset = index_get(seen, key)); key++)
		if (text_equal(log->data + offset, path))
			return false;
	index_set(seen, key, (uint64_t)(path - log->data));
	return true;
}

static int show_reads(struct call *call)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_record_dir_ struct record_dir dir = RECORD_DIR_INIT;
	_cleanup_(index_clear) struct index seen = {0};
	size_t count = 0;

	if (registry_open(&registry, &call->err) < 0 ||
	    session_get(&registry, call->arguments[0], &session, &call->err) < 0 ||
	    record_dir_open(registry.dirs.state_dir, session.id, RECORD_READS, &dir, &call->err) < 0)
		return -1;
	for (struct entry entry; log_next(&dir.log, &entry);) {
		_cleanup_json_ json_t *time = clock_to_json(entry.time);

		if (entry.kind != ENTRY_READ || !is_first(&dir.log, &seen, entry.path))
			continue;
		if (call->json)
			output_json_element(json_pack("{s:o, s:O}", "path", json_text(entry.path), "time", time),
					    count);
		else
			output_line(stdout, "%s  %s", json_string_value(time), entry.path);
		count++;
	}
	if (call->json)
		return output_json_end(count);
	if (!count)
		output_line(stdout, "nothing was read");
	record_dir_note_gaps();
	return 0;
}

const struct command command_reads = {
	.name = "reads",
	.usage = "ID",
	.summary = "List the files that a recorded session has read",
	.details = "Each is listed once, with the time of its first read. Mapping or executing a file reads it; "
		   "listing or\n"
		   "opening one does not.",
	.min_arguments = 1,
	.max_arguments = 1,
	.run = show_reads,
};
