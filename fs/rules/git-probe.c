#include "rules/git-probe.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/resolve.h"

/* What lies deeper in a root counts as hidden. */
#define DEPTH_LIMIT 64
/* Bounds what a reused pid, or a process that prunes twice, can be told. */
#define MEMO_LIFETIME SECOND

/* One look at the host. It ends at the first hidden path. */
struct search {
	const struct git_probe *probe;
	int links_followed;
	char *hidden;
};

static enum host_kind kind_on_host(const struct host *host, const char *path)
{
	_cleanup_close_ int fd = host_open_path(host, false, path, O_PATH | O_NOFOLLOW);
	struct host_stat stat;
	int r = fd < 0 ? fd : host_stat(fd, "", &stat);

	if (r < 0)
		return r == -ENOENT || r == -ENOTDIR ? HOST_MISSING : HOST_INACCESSIBLE;
	return S_ISDIR(stat.st.st_mode) ? HOST_DIRECTORY : S_ISLNK(stat.st.st_mode) ? HOST_LINK : HOST_OTHER;
}

static void note_hidden(struct search *search, const char *path)
{
	if (!search->hidden)
		search->hidden = xstrdup(path);
}

static void decide(const struct search *search, const char *path, struct decision *ret)
{
	probe_decide_path(search->probe->rules, search->probe->host, path, ret);
}

/* Like realpath(), which could enter the view itself. It notes each step that a session could not take. */
static char *resolve(struct search *search, const char *directory, const char *path)
{
	_cleanup_free_ char *copy = xstrdup(path);
	char *at = xstrdup(*path == '/' ? "/" : directory);

	component_foreach (name, copy) {
		_cleanup_free_ char *parent = at, *target = NULL;
		_cleanup_close_ int fd = -1;
		struct decision decision;

		if (text_equal(name, ".") || text_equal(name, "..")) {
			at = name[1] ? path_parent(parent) : xstrdup(parent);
			continue;
		}
		at = path_join(parent, name);
		decide(search, at, &decision);
		if (!decision_may_traverse(&decision) && decision_misleads_git(&decision, HOST_DIRECTORY))
			note_hidden(search, at);
		fd = host_open_path(search->probe->host, false, at, O_PATH | O_NOFOLLOW);
		target = fd < 0 ? NULL : file_read_link(fd, "");
		if (!target)
			continue;
		if (decision_misleads_git(&decision, HOST_LINK) || search->links_followed >= LINK_LIMIT)
			note_hidden(search, at);
		if (search->links_followed++ < LINK_LIMIT) {
			free(at);
			at = resolve(search, parent, target);
		}
	}
	return at;
}

static void search_at(struct search *search, const char *path, const struct decision *decision, enum host_kind kind,
		      unsigned depth);

/* The target counts as hidden if the view would hide it, whether or not the host has it. */
static void search_link(struct search *search, const char *path, unsigned depth)
{
	_cleanup_free_ char *target = resolve(search, "/", path);
	enum host_kind kind = kind_on_host(search->probe->host, target);
	struct decision decision;

	decide(search, target, &decision);
	if (decision_misleads_git(&decision, HOST_OTHER))
		note_hidden(search, target);
	if (!search->hidden)
		search_at(search, target, &decision, kind, depth + 1);
}

static void search_directory(struct search *search, const char *path, const struct decision *decision, unsigned depth)
{
	const struct git_probe *probe = search->probe;
	int fd = host_open_path(probe->host, false, path, O_RDONLY | O_DIRECTORY);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!directory) {
		/* Another git may just have removed it. */
		if (fd != -ENOENT)
			note_hidden(search, path);
		close_fd(&fd);
		return;
	}
	while (!search->hidden && (errno = 0, entry = readdir(directory))) {
		_cleanup_free_ char *child_path = NULL;
		struct decision child;

		if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
			continue;
		child_path = path_join(path, entry->d_name);
		decide_child(probe->rules->tree, decision, entry->d_name, &child);
		probe_decision(probe->rules, probe->host, child_path, &child);
		search_at(search, child_path, &child,
			  entry->d_type == DT_REG ? HOST_OTHER : kind_on_host(probe->host, child_path), depth + 1);
	}
	if (errno && errno != ENOENT)
		note_hidden(search, path);
	closedir(directory);
}

static void search_at(struct search *search, const char *path, const struct decision *decision, enum host_kind kind,
		      unsigned depth)
{
	if (decision_misleads_git(decision, kind) || kind == HOST_INACCESSIBLE || depth > DEPTH_LIMIT)
		note_hidden(search, path);
	else if (kind == HOST_LINK)
		search_link(search, path, depth);
	else if (kind == HOST_DIRECTORY)
		search_directory(search, path, decision, depth);
}

char *git_find_hidden(const struct git_probe *probe, const char *directory, const char *name)
{
	_cleanup_free_ char *path = path_join(directory, name);
	enum host_kind kind = kind_on_host(probe->host, path);
	struct search search = {probe};
	struct decision decision;

	decide(&search, path, &decision);
	/* A name with a slash can have a link on its way. */
	if (kind == HOST_INACCESSIBLE && strchr(name, '/'))
		search_link(&search, path, 0);
	else
		search_at(&search, path, &decision, kind, 0);
	return search.hidden;
}

char *git_find_hidden_root(const struct git_probe *probe, const char *directory)
{
	char *hidden = NULL;

	for (const char *const *root = git_roots; *root && !hidden; root++)
		hidden = git_find_hidden(probe, directory, *root);
	return hidden;
}

static char *follow_file(struct search *search, const char *path, const char *prefix)
{
	_cleanup_free_ char *directory = path_parent(path);
	_cleanup_close_ int held = host_open_path(search->probe->host, false, path, O_PATH), fd = -1;
	_cleanup_buffer_ struct buffer text = {0};
	struct host_stat stat;

	/* Opening a device or a FIFO could have an effect, or hang. */
	if (held < 0 || host_stat(held, "", &stat) < 0 || !S_ISREG(stat.st.st_mode))
		return NULL;
	fd = open(file_fd_path(held).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 || file_read(fd, PATH_MAX, &text) < 0)
		return NULL;
	while (text.length && strchr("\r\n", text.data[text.length - 1]))
		buffer_truncate(&text, text.length - 1);
	if (!text.length || !text_after(text.data, prefix))
		return NULL;
	return resolve(search, directory, text_after(text.data, prefix));
}

char *git_follow_file(const struct git_probe *probe, const char *path, const char *prefix)
{
	struct search search = {probe};
	char *target = follow_file(&search, path, prefix);

	free(search.hidden);
	return target;
}

/* Whether the .git file at `place` leads back to the record, or did until the repository was moved. */
static bool is_worktree_of(const struct git_probe *probe, const char *place, const char *record)
{
	_cleanup_free_ char *back = git_follow_file(probe, place, GIT_FILE_PREFIX);

	return back && (text_equal(back, record) || (text_equal(path_name(back), path_name(record)) &&
						     kind_on_host(probe->host, back) == HOST_MISSING));
}

char *git_find_hidden_worktree(const struct git_probe *probe, const char *record)
{
	_cleanup_free_ char *file = path_join(record, GIT_RECORD_PLACE), *place = NULL;
	struct search search = {probe, .hidden = git_find_hidden(probe, record, GIT_RECORD_PLACE)};
	struct decision decision;

	if (!search.hidden)
		search.hidden = git_find_hidden(probe, record, GIT_RECORD_LOCKED);
	if (search.hidden)
		return search.hidden;
	place = follow_file(&search, file, "");
	if (!place)
		return NULL;
	decide(&search, place, &decision);
	if (!search.hidden && !decision_misleads_git(&decision, HOST_OTHER))
		return NULL;
	free(search.hidden);
	return is_worktree_of(probe, place, record) ? TAKE(place) : NULL;
}

bool git_is_directory(const struct host *host, const char *path)
{
	_cleanup_free_ char *head = path_join(path, GIT_HEAD), *objects = path_join(path, GIT_OBJECTS);
	enum host_kind kind = kind_on_host(host, head);

	if (kind != HOST_OTHER && kind != HOST_LINK)
		return false;
	kind = kind_on_host(host, objects);
	return kind == HOST_DIRECTORY || kind == HOST_LINK;
}

static bool roots_are_hidden(const struct git_probe *probe, const char *directory, char **ret_hidden)
{
	struct git_memo *memo = probe->pid ? probe->memo : NULL;
	uint64_t hash = text_hash(0, directory);

	if (memo && memo->pid == probe->pid && memo->directory_hash == hash && clock_now() < memo->expires)
		return memo->hidden;
	*ret_hidden = git_find_hidden_root(probe, directory);
	if (memo)
		*memo = (struct git_memo){probe->pid, hash, clock_now() + MEMO_LIFETIME, *ret_hidden != NULL};
	return *ret_hidden;
}

static bool basis_is_hidden(const struct git_probe *probe, enum git_basis basis, const char *path, const char *inside,
			    char **ret_hidden)
{
	_cleanup_free_ char *directory = xstrndup(path, (size_t)(inside - path - 1)), *record = NULL;
	const char *after_first = strchrnul(inside, '/') + 1;

	if (!*directory || !git_is_directory(probe->host, directory))
		return false;
	switch (basis) {
	case GIT_BASIS_ROOTS:
		return roots_are_hidden(probe, directory, ret_hidden);
	case GIT_BASIS_WORKTREE:
		record = xstrndup(path, (size_t)(strchrnul(after_first, '/') - path));
		*ret_hidden = git_find_hidden_worktree(probe, record);
		break;
	case GIT_BASIS_OWN_REF:
	case GIT_BASIS_PACKED_REFS:
		*ret_hidden = git_find_hidden(probe, directory, GIT_PACKED_REFS);
		if (!*ret_hidden && basis == GIT_BASIS_OWN_REF)
			*ret_hidden = git_find_hidden(probe, directory, after_first);
		break;
	}
	return *ret_hidden;
}

bool git_change_is_unsafe(const struct git_probe *probe, const char *path, enum git_change change, char **ret_hidden)
{
	_cleanup_free_ char *hidden = NULL;

	/* Any directory on the way can be a git directory, and a submodule's lies inside another. */
	for (const char *inside = path; (inside = strchr(inside, '/'));) {
		inside++;
		for (const struct git_guard *guard = NULL; (guard = git_next_guard(inside, change, guard));) {
			if (!basis_is_hidden(probe, guard->basis, path, inside, &hidden))
				continue;
			if (ret_hidden)
				*ret_hidden = TAKE(hidden);
			return true;
		}
	}
	return false;
}
