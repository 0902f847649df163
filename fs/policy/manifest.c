#include "policy/manifest.h"

#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/host.h"
#include "base/json.h"
#include "policy/pointer.h"

static void fail(struct manifest *manifest, enum manifest_state state, char *cause)
{
	manifest->state = state;
	manifest->cause = cause;
}

void manifest_parse(struct buffer *bytes, const char *pointer, struct manifest *manifest)
{
	struct json_fault fault;
	_cleanup_json_ json_t *document = json_read_forgiving(bytes, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &fault);
	_cleanup_json_ json_t *roots = json_array();

	if (pointer)
		pointer_find_strings(document, pointer, roots);
	if (!document) {
		fail(manifest, MANIFEST_CORRUPT, xasprintf("line %d: %s", fault.line, fault.text));
	} else if (json_array_size(roots) > MANIFEST_SKILL_LIMIT) {
		fail(manifest, MANIFEST_CORRUPT, xstrdup("it is over the limit of 10,000 skills"));
	} else {
		manifest->state = MANIFEST_OK;
		manifest->roots = TAKE(roots);
	}
}

void manifest_load(const char *path, const char *pointer, struct manifest *ret_manifest)
{
	_cleanup_buffer_ struct buffer bytes = {0};
	_cleanup_close_ int fd = -1;
	struct host_stat stat;
	int r = host_stat(AT_FDCWD, path, &stat);

	*ret_manifest = (struct manifest){0};
	if (r == 0) {
		ret_manifest->stat_hash = host_stat_hash(&stat);
		ret_manifest->racy = host_stat_is_racy(&stat);
		if (!S_ISREG(stat.st.st_mode)) {
			fail(ret_manifest, MANIFEST_UNREADABLE, xstrdup("it is not a regular file"));
			return;
		}
		/* O_NONBLOCK: a FIFO swapped in at this moment must not hang the server. */
		fd = file_open_exact(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0, 0);
		r = fd < 0 ? fd : file_read(fd, MANIFEST_SIZE_LIMIT, &bytes);
	}
	if (r == -ENOENT || r == -ENOTDIR)
		fail(ret_manifest, MANIFEST_MISSING, xstrdup("it does not exist"));
	else if (r == -EFBIG)
		fail(ret_manifest, MANIFEST_CORRUPT, xstrdup("it is over the limit of 16 MiB"));
	else if (r < 0)
		fail(ret_manifest, MANIFEST_UNREADABLE, xstrdup(strerror(-r)));
	else
		manifest_parse(&bytes, pointer, ret_manifest);
}

void manifest_clear(struct manifest *manifest)
{
	free(manifest->cause);
	json_decref(manifest->roots);
	*manifest = (struct manifest){0};
}

const char *manifest_state_name(enum manifest_state state)
{
	static const char *const names[] = {"none", "ok", "missing", "unreadable", "corrupt"};

	return names[state];
}
