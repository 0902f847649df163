#include "session/skill-audit.h"

#include "access/verify.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#define BLOCK_SIZE ((size_t)64 << 10)

int audit_digest(const struct host *host, const char *path, struct digest *ret)
{
	_cleanup_close_ int place = host_open_path(host, false, path, O_PATH | O_NOFOLLOW);
	_cleanup_free_ char *block = xrealloc(NULL, BLOCK_SIZE, 1);
	_cleanup_close_ int fd = -1;
	struct digest_stream stream;
	struct stat st;
	ssize_t got;

	if (place < 0 || fstat(place, &st) < 0)
		return place < 0 ? place : negative_errno(-1);
	if (!S_ISREG(st.st_mode) || (uint64_t)st.st_size > VERIFIED_SIZE_LIMIT)
		return S_ISREG(st.st_mode) ? -EFBIG : -EINVAL;
	fd = negative_errno(open(file_fd_path(place).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC));
	if (fd < 0)
		return fd;
	digest_stream_start(&stream);
	for (uint64_t at = 0; (got = file_read_at(fd, block, BLOCK_SIZE, at)) > 0; at += (uint64_t)got)
		digest_stream_add(&stream, block, (size_t)got);
	*ret = digest_stream_value(&stream);
	return (int)got;
}

void audit_entry(const struct host *host, const char *path, const struct decision *decision, struct view_entry *entry)
{
	struct digest actual;
	int r;

	if (entry->error || entry->synthetic != SYNTHETIC_VERIFIED)
		return;
	r = audit_digest(host, path, &actual);
	/* From here on, its mode and owner count as those of any file of the host. */
	entry->synthetic = SYNTHETIC_NONE;
	if (r == 0 && verify_content(decision, &actual))
		return;
	entry->error = r == -ENOENT ? r : -EACCES;
	entry->reason = r == -ENOENT ? REASON_MISSING : r == -EACCES ? REASON_HOST_PERMISSIONS : REASON_DIGEST_MISMATCH;
}

static void list_names(const struct host *host, const char *path, struct strings *out)
{
	DIR *directory = file_open_stream(host_open_path(host, false, path, O_RDONLY | O_DIRECTORY));

	for (const struct dirent *entry; directory && (entry = readdir(directory));)
		if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
			strings_add(out, entry->d_name);
	if (directory)
		closedir(directory);
	strings_sort_unique(out);
}

static void probe_path(const struct rules *rules, const struct host *host, const char *path,
		       const struct decision *decision, struct view_entry *ret)
{
	_cleanup_free_ char *parent = path_parent(path);
	_cleanup_close_ int dir_fd = host_open_path(host, false, parent, O_PATH | O_DIRECTORY);

	entry_probe(rules, decision, dir_fd, path_name(path), ret);
	audit_entry(host, path, decision, ret);
}

/* The first path at or beneath `path` that fails, or NULL. PATH_DEPTH_LIMIT bounds the recursion. */
static char *find_mismatch(const struct rules *rules, const struct host *host, const char *path,
			   const struct decision *decision)
{
	_cleanup_strings_ struct strings names = {0};
	_cleanup_free_ char *text = NULL;
	struct view_entry entry;
	char *found = NULL;

	probe_path(rules, host, path, decision, &entry);
	if (S_ISLNK(entry_type(&entry)))
		text = file_read_link(AT_FDCWD, path);
	if ((entry.error && entry.reason == REASON_DIGEST_MISMATCH) ||
	    (text && !verify_link(rules->tree, decision, text)))
		return xstrdup(path);
	if (S_ISDIR(entry_type(&entry)))
		list_names(host, path, &names);
	for (size_t i = 0; i < names.count && !found; i++) {
		_cleanup_free_ char *child_path = path_join(path, names.items[i]);
		struct decision child;

		decide_child(rules->tree, decision, names.items[i], &child);
		found = find_mismatch(rules, host, child_path, &child);
	}
	return found;
}

void audit_skills(struct rules *rules)
{
	_cleanup_host_ struct host host = {-1, -1};

	if (rules->digests.state != LIVE_FILE_OK)
		return;
	host_attach(&rules->spec, &host);
	for (struct skill *skill = rules->skills; skill && skill < rules->skills + rules->skill_count; skill++) {
		_cleanup_free_ char *path = skill->state == SKILL_OK ? position_path(skill->position) : NULL;
		struct decision decision;

		if (!path)
			continue;
		decide_position(rules->tree, skill->position, &decision);
		skill->file = find_mismatch(rules, &host, path, &decision);
		if (skill->file) {
			skill->state = SKILL_UNVERIFIED;
			skill->cause = "a file is not one that the administrator approved, or has changed since";
		}
	}
}
