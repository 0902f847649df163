/* The manifest and the list of digests, as files on the host. */
#include "base/alloc.h"
#include "rules/place.h"

bool read_live_file(const struct resolution *resolution, struct live_file *file, struct buffer *out)
{
	_cleanup_free_ char *path = position_path(resolution->position);

	if (resolution->blocked)
		return live_file_fail(file, LIVE_FILE_UNREADABLE,
				      xstrdup("its path goes through a link that a session could have written, a loop, "
					      "or another id's name"));
	if (resolution->position->host != HOST_UNKNOWN)
		return live_file_read(path, file, out);
	/* Its directory is missing, or is one that the server must not enter. */
	if (position_on_host(resolution->position) == HOST_MISSING)
		return live_file_fail(file, LIVE_FILE_MISSING, xstrdup("its directory does not exist"));
	return live_file_fail(file, LIVE_FILE_UNREADABLE, xstrdup("its directory cannot be entered"));
}

/*
 * The host writes the file under a temporary name and renames it. A session that could make that file first, or link
 * to it, would hold the file's own inode, and could write to it.
 */
void deny_temporaries(struct rules *rules, const char *key, const struct position *file)
{
	_cleanup_strings_ struct strings patterns = {0};
	struct decision decision;

	decide_position(rules->writable, file, &decision);
	if (decision.access == ACCESS_WRITE)
		temporary_name_patterns(file, &patterns);
	for (size_t i = 0; i < patterns.count; i++)
		place_pattern(rules, &(struct rule){RULE_DENY, key}, patterns.items[i], patterns.items[i]);
}

static json_t *describe(const struct live_file *file, const struct position *position)
{
	_cleanup_free_ char *path = position ? position_path(position) : NULL;

	return json_pack("{s:s, s:o, s:o}", "state", live_file_state_name(file->state), "path", json_text(path),
			 "cause", json_text(file->cause));
}

json_t *rules_manifest_to_json(const struct rules *rules)
{
	return describe(&rules->manifest, rules->manifest_position);
}

json_t *rules_digests_to_json(const struct rules *rules)
{
	return describe(&rules->digests, rules->digests_position);
}
