#include "import/settings.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/policy.h"

#define LIST_LIMIT 1000

json_t *settings_read(const char *file, struct error *err)
{
	_cleanup_buffer_ struct buffer bytes = {0};
	int r = file_read_path(file, POLICY_SIZE_LIMIT, &bytes);
	struct json_fault fault;
	json_t *settings;
	char *quotation;

	if (r == -EFBIG) {
		error_set(err, ERR_IMPORT_INVALID, "it is over the limit of 4 MiB");
		return NULL;
	}
	if (r < 0) {
		error_set_errno(err, r == -ENOENT || r == -ENOTDIR || r == -EISDIR ? ERR_IMPORT_MISSING : ERR_IO_FAILED,
				r, "cannot read it");
		return NULL;
	}
	settings = json_read_forgiving(&bytes, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &fault);
	if (settings)
		return settings;
	/* The parser quotes the text at the fault, which may be a secret. */
	quotation = strstr(fault.text, " near '");
	if (quotation)
		*quotation = '\0';
	error_set(err, ERR_IMPORT_INVALID, "line %d: %s", fault.line, fault.text);
	error_hint(err, "correct that line, and save the file as JSON in UTF-8");
	error_detail(err, "line", json_integer(fault.line));
	return NULL;
}

static int locate(struct draft *draft, struct settings_entry *entry, const char *directory, const char *pattern)
{
	bool in_home = text_equal(pattern, "~") || text_after(pattern, "~/");
	_cleanup_free_ char *absolute = NULL;
	_cleanup_free_ char *canonical = NULL;

	/* The tools treat such a blank as part of the name, so the entry never did what its author meant. */
	if (!*entry->text || text_starts_blank(entry->text) || text_final_blank(entry->text))
		return error_set(draft->err, ERR_IMPORT_INVALID,
				 "it is empty, or starts or ends with a space or an invisible character");
	entry->relative = !in_home && *pattern != '/';
	absolute = entry->relative ? path_join(directory, pattern) : xstrdup(pattern);
	if (pattern_parse(absolute, PATTERN_CARVE_OUT, &(struct pattern_origin){.home = draft->home}, &canonical,
			  draft->err) < 0) {
		draft->err->code = ERR_IMPORT_INVALID;
		return -1;
	}
	entry->location = location_from_pattern(canonical);
	return 0;
}

int settings_locate(struct draft *draft, struct settings_entry *entry, const char *directory, const char *pattern)
{
	if (locate(draft, entry, directory, pattern) < 0)
		return error_prefix(draft->err, "%s: \"%.200s\"", entry->key, entry->text);
	return 0;
}

int settings_check_list(struct draft *draft, const json_t *list, const char *key)
{
	if (list && !json_is_array(list))
		return error_set(draft->err, ERR_IMPORT_INVALID, "\"%s\" must be a list of paths", key);
	if (json_array_size(list) > LIST_LIMIT)
		return error_set(draft->err, ERR_IMPORT_INVALID, "\"%s\" is over the limit of 1,000 paths", key);
	return 0;
}

int settings_each(struct draft *draft, const json_t *list, const char *key, const struct list_reader *reader)
{
	const json_t *item;
	size_t i;

	if (settings_check_list(draft, list, key) < 0)
		return -1;
	json_array_foreach (list, i, item) {
		struct settings_entry entry = {.key = key, .text = json_string_value(item)};
		_cleanup_free_ char *pattern = NULL;

		if (!entry.text)
			return error_set(draft->err, ERR_IMPORT_INVALID, "entry %zu of \"%s\" is not a path", i + 1,
					 key);
		pattern = pattern_escape(entry.text);
		if (settings_locate(draft, &entry, reader->directory, pattern) < 0)
			return -1;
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
