#include "policy/manifest.h"

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "policy/pointer.h"

json_t *manifest_parse(struct buffer *bytes, const json_t *skills, struct live_file *manifest)
{
	struct json_fault fault;
	_cleanup_json_ json_t *document = json_read_forgiving(bytes, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &fault);
	_cleanup_json_ json_t *found = json_array();

	if (text_equal(json_get_string(skills, "take"), "key"))
		pointer_find_keys(document, json_get_string(skills, "from"), found);
	else if (skills)
		pointer_find_strings(document, json_get_string(skills, "from"), found);
	if (!document)
		live_file_fail(manifest, LIVE_FILE_CORRUPT, xasprintf("line %d: %s", fault.line, fault.text));
	else if (json_array_size(found) > MANIFEST_SKILL_LIMIT)
		live_file_fail(manifest, LIVE_FILE_CORRUPT, xstrdup("it is over the limit of 10,000 skills"));
	else
		return TAKE(found);
	return NULL;
}
