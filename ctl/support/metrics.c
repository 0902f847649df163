#include "support/metrics.h"

#include "base/text.h"

#define STATES(...) ((const char *const[]){__VA_ARGS__, NULL})

struct family {
	const char *name, *type, *help;
	const char *object, *member; /* where it is in a status; a NULL object is the status itself */
	/* For a string member: one sample for each state, under this label, so that no series disappears. */
	const char *label;
	const char *const *states;
};

static const struct family families[] = {
	{"isoview_session_state", "gauge", "1 for the state that the session is in.", NULL, "state", "state",
	 STATES("open", "closed", "dead")},
	{"isoview_requests_total", "counter", "Requests from the kernel since the view was opened.", "server",
	 "requests"},
	{"isoview_refusals_total", "counter", "Refusals, with repeats and routine probes.", NULL, "denials"},
	{"isoview_server_restarts_total", "counter", "Times that the view's worker died and was replaced.", "server",
	 "restarts"},
	{"isoview_server_up", "gauge", "1 if the view's server answered.", "server", "pid"},
	{"isoview_open_handles", "gauge", "Host files that the server holds open.", "server", "open_handles"},
	{"isoview_nodes", "gauge", "Files and directories of the view that the kernel knows.", "server", "nodes"},
	{"isoview_inotify_watches", "gauge", "Inotify watches in use.", "server", "watches"},
	{"isoview_cache_mode", "gauge", "1 for the way in which the view learns of host changes.", "server", "cache",
	 "mode", STATES("inotify", "mixed", "timeouts")},
	{"isoview_passthrough", "gauge", "1 if the view uses kernel passthrough.", "server", "passthrough"},
	{"isoview_manifest_state", "gauge", "1 for the state that the session's manifest is in.", "manifest", "state",
	 "state", STATES("ok", "missing", "unreadable", "corrupt", "none")},
	{"isoview_skills", "gauge", "Skills that the manifest names, by state.", NULL, "skills", "state",
	 STATES("ok", "missing", "refused", "unverified")},
};

/* `value` is a string, or an array of objects that have a "state". */
static json_int_t count_state(const json_t *value, const char *state)
{
	json_int_t count = text_equal(json_string_value(value), state);
	const json_t *element;
	size_t i;

	json_array_foreach (value, i, element)
		count += text_equal(json_get_string(element, "state"), state);
	return count;
}

static void add_samples(json_t *samples, const struct family *family, const json_t *status)
{
	const json_t *value =
		json_object_get(family->object ? json_object_get(status, family->object) : status, family->member);
	const char *id = json_get_string(status, "session");
	json_int_t number = json_is_true(value) ? 1 : json_integer_value(value);

	if (text_equal(family->member, "pid"))
		number = number != 0;
	if (value && !family->states)
		json_array_append_new(samples, json_pack("{s:{s:s}, s:I}", "labels", "session", id, "value", number));
	for (const char *const *state = family->states; value && state && *state; state++)
		json_array_append_new(samples, json_pack("{s:{s:s, s:s}, s:I}", "labels", "session", id, family->label,
							 *state, "value", count_state(value, *state)));
}

json_t *metrics_from_statuses(const json_t *statuses)
{
	json_t *all = json_array();

	for (const struct family *family = families; family < families + COUNT_OF(families); family++) {
		json_t *samples = json_array();
		const json_t *status;
		size_t i;

		json_array_foreach (statuses, i, status)
			add_samples(samples, family, status);
		json_array_append_new(all, json_pack("{s:s, s:s, s:s, s:o}", "name", family->name, "type", family->type,
						     "help", family->help, "samples", samples));
	}
	return all;
}

/* A label is a session id or a word from the table, so none needs escaping. */
static void print_sample(struct buffer *out, const char *name, json_t *sample)
{
	const char *label;
	char separator = '{';
	json_t *value;

	buffer_add(out, name);
	json_object_foreach (json_object_get(sample, "labels"), label, value) {
		buffer_printf(out, "%c%s=\"%s\"", separator, label, json_string_value(value));
		separator = ',';
	}
	buffer_printf(out, "} %lld\n", json_get_integer(sample, "value"));
}

void metrics_print(struct buffer *out, json_t *all)
{
	json_t *family, *sample;
	size_t i, k;

	json_array_foreach (all, i, family) {
		const char *name = json_get_string(family, "name");

		buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, json_get_string(family, "help"), name,
			      json_get_string(family, "type"));
		json_array_foreach (json_object_get(family, "samples"), k, sample)
			print_sample(out, name, sample);
	}
}
