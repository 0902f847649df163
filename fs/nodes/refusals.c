#include "nodes/refusals.h"

#include <search.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

struct refusals {
	struct shared *shared;
	void *index; /* the entries by key, for tfind() */
	struct buffer key;
};

static const char *const fields[] = {"op", "path", "errno", "reason", "rule"};

/* A key is the five fields one after the other, each with its terminator. */
static int compare_keys(const void *one, const void *other)
{
	const char *a = one, *b = other;

	for (size_t i = 0; i < COUNT_OF(fields); i++) {
		int order = strcmp(a, b);

		if (order)
			return order;
		b += strlen(a) + 1;
		a += strlen(a) + 1;
	}
	return 0;
}

/* In the text, each key comes after the number of its entry. */
static struct log_entry *entry_of(struct shared *shared, const char *key)
{
	uint32_t number;

	memcpy(&number, key - sizeof(number), sizeof(number));
	return &shared->log[number];
}

static void index_entry(struct refusals *refusals, const struct log_entry *entry)
{
	if (!tsearch(refusals->shared->log_text + entry->text, &refusals->index, compare_keys))
		alloc_fail();
}

struct refusals *refusals_new(struct shared *shared)
{
	struct refusals *refusals = xcalloc(1, sizeof(*refusals));

	refusals->shared = shared;
	for (uint32_t i = 0; i < shared->log_count; i++)
		index_entry(refusals, &shared->log[i]);
	return refusals;
}

static void free_nothing(_unused_ void *key)
{
}

void refusals_free(struct refusals *refusals)
{
	tdestroy(refusals->index, free_nothing);
	buffer_free(&refusals->key);
	free(refusals);
}

static struct log_entry *append(struct shared *shared, const struct buffer *key)
{
	uint32_t number = shared->log_count;
	const struct log_entry *last = number ? &shared->log[number - 1] : NULL;
	size_t text = (last ? last->text + last->length : 0) + sizeof(number);

	if (number == REFUSAL_LIMIT || text + key->length > LOG_TEXT_LIMIT)
		return NULL;
	memcpy(shared->log_text + text - sizeof(number), &number, sizeof(number));
	memcpy(shared->log_text + text, buffer_text(key), key->length);
	shared->log[number] = (struct log_entry){.count = 1, .text = (uint32_t)text, .length = (uint32_t)key->length};
	shared_barrier();
	shared->log_count++;
	return &shared->log[number];
}

static void add_field(struct buffer *key, const char *text)
{
	buffer_append(key, text ? text : "", text ? strnlen(text, PATH_MAX) : 0);
	buffer_add_char(key, '\0');
}

void refusals_add(struct refusals *refusals, const char *op, const char *path, int error, enum reason reason,
		  const struct rule *rule)
{
	_cleanup_free_ char *description = rule_describe(rule);
	/* As JSON will have it, so that a line from state.db is the same key again. */
	_cleanup_free_ char *escaped = text_is_utf8(path) ? NULL : text_to_utf8(path);
	const char *const values[] = {op, escaped ? escaped : path, strerrorname_np(error), reason_name(reason),
				      description};
	struct log_entry *entry;
	char **found;

	buffer_truncate(&refusals->key, 0);
	for (size_t i = 0; i < COUNT_OF(values); i++)
		add_field(&refusals->key, values[i]);
	found = tfind(refusals->key.data, &refusals->index, compare_keys);
	entry = found ? entry_of(refusals->shared, *found) : append(refusals->shared, &refusals->key);
	refusals->shared->log_total++;
	if (!entry) {
		refusals->shared->log_dropped++;
		return;
	}
	entry->time_ms = clock_wall() / MILLISECOND;
	if (found)
		entry->count++;
	else
		index_entry(refusals, entry);
}

void refusals_import(struct shared *shared, const json_t *lines, uint64_t dropped)
{
	const json_t *line;
	size_t i;

	shared->log_total = shared->log_dropped = dropped;
	json_array_foreach (lines, i, line) {
		_cleanup_buffer_ struct buffer key = {0};
		struct log_entry *entry;

		for (size_t k = 0; k < COUNT_OF(fields); k++)
			add_field(&key, json_get_string(line, fields[k]));
		entry = append(shared, &key);
		if (!entry)
			break;
		entry->count = (uint64_t)json_get_integer(line, "count");
		entry->time_ms = json_get_integer(line, "time_ms");
		shared->log_total += entry->count;
	}
}

static int compare_times(const void *one, const void *other)
{
	const struct log_entry *a = one, *b = other;

	if (a->time_ms != b->time_ms)
		return a->time_ms < b->time_ms ? -1 : 1;
	return (a->text > b->text) - (a->text < b->text);
}

static json_t *line_of(const struct shared *shared, const struct log_entry *entry)
{
	json_t *line = json_pack("{s:o}", "time", clock_to_json(entry->time_ms * MILLISECOND));
	const char *text = shared->log_text + entry->text;

	for (size_t k = 0; k < COUNT_OF(fields); k++, text += strlen(text) + 1)
		json_object_set_new(line, fields[k], json_text(*text ? text : NULL));
	json_object_set_new(line, "count", json_integer((json_int_t)entry->count));
	json_object_set_new(line, "time_ms", json_integer(entry->time_ms));
	return line;
}

json_t *refusals_to_json(const struct shared *shared, int64_t since_ms)
{
	_cleanup_free_ struct log_entry *entries = xcalloc(shared->log_count, sizeof(*entries));
	json_t *lines = json_array();
	size_t count = 0;

	for (uint32_t i = 0; i < shared->log_count; i++)
		if (shared->log[i].time_ms >= since_ms)
			entries[count++] = shared->log[i];
	qsort(entries, count, sizeof(*entries), compare_times);
	for (size_t i = 0; i < count; i++)
		json_array_append_new(lines, line_of(shared, &entries[i]));
	return lines;
}

json_t *refusals_report(const struct shared *shared, const char *session, int64_t since_ms)
{
	return json_pack("{s:s, s:s, s:I, s:I, s:I, s:o}", "session", session, "instance", shared->instance, "restarts",
			 (json_int_t)shared->restarts, "requests", (json_int_t)shared->requests, "dropped",
			 (json_int_t)shared->log_dropped, "refusals", refusals_to_json(shared, since_ms));
}
