/* Laying the list of digests onto the skills. Only their roots are looked up on the host, and no file in them. */
#include "access/verify.h"
#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/digest-list.h"
#include "rules/place.h"

/* Of the files and directories that the list adds to the tree, at about 300 bytes each. */
#define NAME_LIMIT 200000

struct placing {
	struct rules *rules;
	struct position *directory; /* where relative paths start */
	size_t names;
};

static bool is_in_skill(const struct position *position)
{
	return position && (position->is_skill_root || is_in_skill(position->parent));
}

static bool is_in_within_root(const struct position *position)
{
	return position && (position->is_within_root || is_in_within_root(position->parent));
}

/* One step outside the skills, following links as a grant does. NULL if it cannot lead to a skill of this session. */
static struct position *step_on_host(struct placing *placing, struct position *at, const char *name, bool is_last)
{
	struct position *known = position_find(at, name);
	_cleanup_(resolution_clear) struct resolution resolution = {0};
	_cleanup_free_ char *directory = NULL;
	_cleanup_free_ char *path = NULL;

	if (known && known->host != HOST_LINK && (known->host != HOST_UNKNOWN || at->host != HOST_DIRECTORY))
		return known;
	/* One list may serve all sessions, and the others' skills are not worth a look or a watch. */
	if (at->host != HOST_DIRECTORY || (!known && (is_last || is_in_within_root(at))))
		return NULL;
	placing->names += !known;
	directory = position_path(at);
	path = path_join(directory, name);
	resolve_path(placing->rules, path, FOLLOW_TRUSTED, &resolution);
	return resolution.blocked ? NULL : resolution.position;
}

static struct position *find_entry(struct placing *placing, char *path)
{
	struct position *at = *path == '/' ? &placing->rules->tree->root : placing->directory;

	for (char *name = path_next(&path), *next; at && name; name = next) {
		next = path_next(&path);
		if (text_equal(name, "..")) {
			at = at->parent ? at->parent : at;
		} else if (!text_equal(name, ".") && is_in_skill(at)) {
			placing->names += !position_find(at, name);
			at = at->depth < PATH_DEPTH_LIMIT ? position_child(at, name) : NULL;
		} else if (!text_equal(name, ".")) {
			at = step_on_host(placing, at, name, !next);
		}
	}
	return is_in_skill(at) ? at : NULL;
}

static const char *place_entry(void *data, char *path, const struct digest *digest)
{
	struct placing *placing = data;
	struct position *position = find_entry(placing, path);

	if (placing->names > NAME_LIMIT)
		return "the list is over the limit of 200,000 files and directories for one session";
	if (!position)
		return NULL;
	if (position->digest)
		return digest_equal(position->digest, digest) ? NULL
							      : "an earlier line has another digest for that file";
	position->digest = xcalloc(1, sizeof(*digest));
	*position->digest = *digest;
	MARK_UPWARDS(position, leads_to_digest);
	return NULL;
}

/* Returns how a session could change the list, or NULL. */
static const char *why_writable(const struct rules *rules)
{
	if (verify_list_is_writable(rules->tree, rules->writable, rules->digests_position, rules->natives,
				    rules->native_count))
		return "a session may write it; keep it outside the write grants, or name it in \"read\"";
	if (rules->digests.linked && rules->writable->root.names)
		return "it has another hard link, which a session might write; replace it with a copy";
	return NULL;
}

void place_digests(struct rules *rules)
{
	const char *pattern = json_get_string(json_object_get(rules->spec.policy, "skills"), "digests");
	_cleanup_free_ char *path = pattern ? pattern_path(pattern, rules->spec.session) : NULL;
	_cleanup_free_ char *parent = path ? path_parent(path) : NULL;
	_cleanup_(resolution_clear) struct resolution file = {0};
	_cleanup_(resolution_clear) struct resolution directory = {0};
	_cleanup_buffer_ struct buffer bytes = {0};
	const char *writable;
	char *fault;

	if (!pattern)
		return;
	resolve_path(rules, path, FOLLOW_TRUSTED, &file);
	/* If the list is a link, this is the link's directory, where `sha256sum -c` would be run. */
	resolve_path(rules, parent, FOLLOW_TRUSTED, &directory);
	rules->digests_position = file.position;
	deny_temporaries(rules, "skills", file.position);
	if (!read_live_file(&file, &rules->digests, &bytes))
		return;
	writable = why_writable(rules);
	if (writable)
		live_file_fail(&rules->digests, LIVE_FILE_WRITABLE, xstrdup(writable));
	else if ((fault = digest_list_parse(&bytes, place_entry, &(struct placing){rules, directory.position})))
		live_file_fail(&rules->digests, LIVE_FILE_CORRUPT, fault);
	rules->tree->digests_apply = rules->digests.state == LIVE_FILE_OK;
}
