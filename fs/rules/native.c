#include "rules/native.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>

#include "access/native.h"
#include "access/tree.h"
#include "base/alloc.h"
#include "base/mount-table.h"
#include "base/path.h"
#include "rules/probe.h"

/* As glob(3) takes it: the same but for `[`, which a policy does not know. */
static void add_glob(const struct position *position, struct buffer *out)
{
	bool is_pattern = *position->name == '/';

	if (!position->parent)
		return;
	add_glob(position->parent, out);
	buffer_add_char(out, '/');
	for (const char *at = position->name + (is_pattern ? PATTERN_KEY_PREFIX : 0); *at; at++) {
		if (is_pattern && *at == '\\')
			buffer_add_char(out, *at++);
		else if (strchr(is_pattern ? "[" : "[*?\\", *at))
			buffer_add_char(out, '\\');
		buffer_add_char(out, *at);
	}
}

static void add_candidates(const struct position *end, struct strings *out)
{
	_cleanup_buffer_ struct buffer pattern = {0};
	const struct position *start = end;
	glob_t found = {0};

	while (!start->literal)
		start = start->parent;
	if (start == end)
		strings_push(out, position_path(end));
	if (start == end || start->host != HOST_DIRECTORY)
		return;
	add_glob(end, &pattern);
	if (glob(pattern.data, GLOB_ONLYDIR | GLOB_NOSORT, NULL, &found) == GLOB_NOSPACE)
		alloc_fail();
	for (size_t i = 0; i < found.gl_pathc; i++)
		strings_add(out, found.gl_pathv[i]);
	globfree(&found);
}

bool rules_could_swap(const struct rules *rules, const char *path)
{
	_cleanup_free_ char *parent = path_parent(path);
	struct decision decision;

	decide_path(rules->writable, parent, &decision);
	return decision.rule != NULL;
}

static bool may_mount(const struct rules *rules, const struct host *host, const char *path)
{
	_cleanup_close_ int fd = -1;
	const struct rule *wish;
	struct decision decision;
	struct stat st;

	/* The host's devices and terminals would cover the sandbox's own. */
	if (path_covers("/dev", path) && !path_covers("/dev/shm", path))
		return false;
	probe_decide_path(rules, host, path, &decision);
	wish = decision_find_native(&decision);
	if (!wish || !path[1] || !decision_allows_native(rules->tree, &decision, wish))
		return false;
	fd = host_open_path(host, decision_is_private(&decision), path, O_PATH | O_DIRECTORY);
	if (fd < 0 || fstat(fd, &st) < 0 || (!decision_is_private(&decision) && rules_could_swap(rules, path)))
		return false;
	/* Only the view makes another user's files look like the owner's. */
	return !host->user.is_policy_owner || st.st_uid == host->user.uid || (st.st_mode & S_IXOTH);
}

static bool covers_any(const char *directory, const struct strings *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		if (path_covers(directory, paths->items[i]))
			return true;
	return false;
}

static bool is_covered(const char *path, const struct strings *directories)
{
	for (size_t i = 0; i < directories->count; i++)
		if (path_covers(directories->items[i], path))
			return true;
	return false;
}

/* A bind mount takes along whatever is mounted beneath it, and that can be another way into isoview's directories. */
static int find_reserved_mounts(const struct spec *spec, struct strings *out)
{
	_cleanup_mount_table_ struct mount_table table = {0};
	int r = mount_table_read(&table);

	for (size_t i = 0; i < table.count; i++)
		if (table.entries[i].is_reserved)
			strings_add(out, table.entries[i].point);
	mount_table_find_paths(&table, spec->state_dir, out);
	mount_table_find_paths(&table, spec->runtime_dir, out);
	return r;
}

void rules_find_native(const struct rules *rules, struct strings *out)
{
	_cleanup_strings_ struct strings candidates = {0};
	_cleanup_strings_ struct strings reserved = {0};
	_cleanup_host_ struct host host = {-1, -1};

	for (const struct rule *rule = rules->tree->rules; rule; rule = rule->next)
		if (rule->prefers_native && !rule->overruled &&
		    (rule->kind == RULE_PRIVATE || !rule->end->literal || rule->end->host == HOST_DIRECTORY))
			add_candidates(rule->end, &candidates);
	if (!candidates.count || find_reserved_mounts(&rules->spec, &reserved) < 0)
		return;
	host_attach(&rules->spec, &host);
	strings_sort_unique(&candidates);
	for (size_t i = 0; i < candidates.count; i++) {
		const char *path = candidates.items[i];

		if (!is_covered(path, out) && !covers_any(path, &reserved) && may_mount(rules, &host, path))
			strings_add(out, path);
	}
}

bool rules_keep_native(const struct rules *rules, const char *path)
{
	_cleanup_free_ char *parent = path_parent(path);
	const struct rule *wish;
	struct decision decision;

	decide_path(rules->tree, path, &decision);
	wish = decision_find_native(&decision);
	if (wish && decision_allows_native(rules->tree, &decision, wish))
		return true;
	return parent[1] && rules_keep_native(rules, parent);
}
