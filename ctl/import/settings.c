#include "import/settings.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"

#define LIST_LIMIT 1000

static int parse_entry(struct draft *draft, const struct list_reader *reader, struct settings_entry *entry)
{
	bool in_home = text_equal(entry->text, "~") || text_after(entry->text, "~/");
	_cleanup_free_ char *rest = reader->translate(entry->text + in_home);
	_cleanup_free_ char *absolute = NULL;
	_cleanup_free_ char *pattern = NULL;

	/* Both tools treat such a blank as part of the name, so the entry never did what its author meant. */
	if (!*entry->text || text_starts_blank(entry->text) || text_final_blank(entry->text))
		return error_set(draft->err, ERR_IMPORT_INVALID,
				 "it is empty, or starts or ends with a space or an invisible character");
	entry->relative = !in_home && *entry->text != '/';
	absolute = path_join(entry->relative ? reader->directory : in_home ? "~" : "/", rest);
	if (pattern_parse(absolute, PATTERN_CARVE_OUT, &(struct pattern_origin){.home = draft->home}, &pattern,
			  draft->err) < 0) {
		draft->err->code = ERR_IMPORT_INVALID;
		return -1;
	}
	entry->location = location_from_pattern(pattern);
	return 0;
}

int settings_each(struct draft *draft, const json_t *list, const char *key, const struct list_reader *reader)
{
	const json_t *item;
	size_t i;

	if (list && !json_is_array(list))
		return error_set(draft->err, ERR_IMPORT_INVALID, "\"%s\" must be a list of paths", key);
	if (json_array_size(list) > LIST_LIMIT)
		return error_set(draft->err, ERR_IMPORT_INVALID, "\"%s\" is over the limit of 1,000 paths", key);
	json_array_foreach (list, i, item) {
		struct settings_entry entry = {.key = key, .text = json_string_value(item)};

		if (!entry.text)
			return error_set(draft->err, ERR_IMPORT_INVALID, "entry %zu of \"%s\" is not a path", i + 1,
					 key);
		if (parse_entry(draft, reader, &entry) < 0)
			return error_prefix(draft->err, "%s: \"%.200s\"", key, entry.text);
		reader->handle(draft, &entry, reader->data);
		location_clear(&entry.location);
	}
	return 0;
}

int settings_check_type(struct draft *draft, const json_t *object, const char *key, json_type type)
{
	static const char *const names[] = {[JSON_OBJECT] = "an object",
					    [JSON_ARRAY] = "a list",
					    [JSON_REAL] = "a number",
					    [JSON_TRUE] = "true or false"};
	const json_t *value = json_object_get(object, key);

	if (!value || (json_is_boolean(value) ? JSON_TRUE : json_typeof(value)) == type)
		return 0;
	return error_set(draft->err, ERR_IMPORT_INVALID, "\"%s\" must be %s", key, names[type]);
}

void settings_note_unknown_keys(struct draft *draft, json_t *object, const char *known, const char *why)
{
	const char *key;
	json_t *value;

	json_object_foreach (object, key, value)
		if (!text_is_listed(known, key))
			draft_note(draft, "left out", "%s: %s", key, why);
}
