#include "handoff/content.h"

#include <git2/sys/mempack.h>
#include <string.h>
#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>

/* How far git looks for a NUL to call a file binary. */
#define BINARY_PROBE 8000
/* A delta starts with the sizes of its source and its result, in at most ten bytes each. */
#define DELTA_HEADER 20

int content_open_scratch(git_repository **ret_scratch, struct error *err)
{
	_cleanup_git_(odb) git_odb *odb = NULL;
	git_odb_backend *memory;

	if (git_odb_new(&odb) < 0 || git_mempack_new(&memory) < 0 || git_odb_add_backend(odb, memory, 1) < 0 ||
	    git_repository_wrap_odb(ret_scratch, odb) < 0)
		return error_set_git(err, ERR_OUT_OF_RESOURCES, "cannot make a repository in memory");
	return 0;
}

static uint64_t delta_result_size(const unsigned char *header)
{
	uint64_t size = 0;

	for (int numbers = 0; numbers < 2; numbers++) {
		size = 0;
		for (unsigned shift = 0, more = 1; more; shift += 7, header++) {
			if (shift > 49)
				return UINT64_MAX;
			size |= (uint64_t)(*header & 0x7f) << shift;
			more = *header & 0x80;
		}
	}
	return size;
}

/*
 * The most memory that a binary hunk would take, or some number over `limit`. The size in its "literal" or "delta" line
 * cannot be trusted: libgit2 checks it only after inflating everything. `damaged` is set unless the hunk is exactly one
 * zlib stream, because libgit2 1.5 loops forever on a truncated one.
 */
static uint64_t inflated_size(const git_diff_binary_file *hunk, uint64_t limit, bool *damaged)
{
	z_stream stream = {.next_in = (const Bytef *)hunk->data, .avail_in = (uInt)hunk->datalen};
	unsigned char header[DELTA_HEADER] = {0}, discarded[1 << 16];
	int r = inflateInit(&stream);

	while (r == Z_OK && stream.total_out <= limit) {
		stream.next_out = stream.total_out ? discarded : header;
		stream.avail_out = stream.total_out ? sizeof(discarded) : sizeof(header);
		r = inflate(&stream, Z_NO_FLUSH);
	}
	if (hunk->datalen && stream.total_out <= limit && (r != Z_STREAM_END || stream.avail_in))
		*damaged = true;
	inflateEnd(&stream);
	if (hunk->type != GIT_DIFF_BINARY_DELTA)
		return stream.total_out;
	return MAX(stream.total_out, delta_result_size(header));
}

struct binary_sizes {
	uint64_t bytes_left, old_size;
	uint64_t forward, reverse;
	bool damaged;
};

/* A delta can be somewhat longer than the content that it produces. */
static uint64_t reverse_limit(const struct binary_sizes *sizes)
{
	return 2 * sizes->old_size + DELTA_HEADER;
}

static int measure_binary_hunks(_unused_ const git_diff_delta *delta, const git_diff_binary *binary, void *data)
{
	struct binary_sizes *sizes = data;

	sizes->forward = inflated_size(&binary->new_file, sizes->bytes_left, &sizes->damaged);
	/* libgit2 checks its result by applying the reverse hunk, so that is inflated too. */
	sizes->reverse = inflated_size(&binary->old_file, reverse_limit(sizes), &sizes->damaged);
	return 0;
}

/* Parses the hunks under a fixed header for a file named "f", so that the untrusted header never reaches libgit2. */
static int parse_hunks(const struct section *section, git_diff **ret_diff)
{
	_cleanup_buffer_ struct buffer text = {0};

	buffer_add(&text, "diff --git a/f b/f\nindex 1111111..2222222 100644\n");
	buffer_add(&text, section->binary ? "" : "--- a/f\n+++ b/f\n");
	buffer_append(&text, section->body, section->body_length);
	return git_diff_from_buffer(ret_diff, text.data, text.length);
}

static int apply_hunks(git_repository *scratch, git_diff *diff, const struct buffer *old, git_oid *id)
{
	_cleanup_git_(treebuilder) git_treebuilder *builder = NULL;
	_cleanup_git_(tree) git_tree *tree = NULL;
	_cleanup_git_(index) git_index *result = NULL;
	const git_index_entry *entry;
	git_oid tree_id;

	if (git_blob_create_from_buffer(id, scratch, buffer_text(old), old->length) < 0)
		return -1;
	if (!diff)
		return 0;
	if (git_treebuilder_new(&builder, scratch, NULL) < 0 ||
	    git_treebuilder_insert(NULL, builder, "f", id, GIT_FILEMODE_BLOB) < 0 ||
	    git_treebuilder_write(&tree_id, builder) < 0 || git_tree_lookup(&tree, scratch, &tree_id) < 0 ||
	    git_apply_to_tree(&result, scratch, tree, diff, NULL) < 0 ||
	    !(entry = git_index_get_bypath(result, "f", 0)))
		return -1;
	*id = entry->id;
	return 0;
}

/* Without a `diff` the result is `old`. */
static int make_blob(git_repository *scratch, git_diff *diff, bool binary, const struct buffer *old, git_oid *ret_id)
{
	_cleanup_git_(blob) git_blob *escaped = NULL;
	_cleanup_buffer_ struct buffer text = {0};

	if (!diff || binary)
		return apply_hunks(scratch, diff, old, ret_id);
	buffer_append(&text, buffer_text(old), old->length);
	patch_escape_nuls(&text);
	if (apply_hunks(scratch, diff, &text, ret_id) < 0 || git_blob_lookup(&escaped, scratch, ret_id) < 0)
		return -1;
	buffer_truncate(&text, 0);
	buffer_append(&text, git_blob_rawcontent(escaped), (size_t)git_blob_rawsize(escaped));
	patch_unescape_nuls(&text);
	return git_blob_create_from_buffer(ret_id, scratch, buffer_text(&text), text.length);
}

static int count_line(_unused_ const git_diff_delta *delta, _unused_ const git_diff_hunk *hunk,
		      const git_diff_line *line, void *data)
{
	struct cost *cost = data;

	if (line->origin == GIT_DIFF_LINE_ADDITION) {
		cost->lines++;
		cost->bytes += line->content_len;
	}
	return 0;
}

/*
 * Compares the old and new contents, not the hunks, so that text costs the same when sent as a binary hunk or a copy.
 */
static int measure_cost(const char *old, size_t old_size, const git_blob *blob, uint64_t bytes_left, struct cost *cost)
{
	const git_diff_options options = {.version = GIT_DIFF_OPTIONS_VERSION, .flags = GIT_DIFF_FORCE_TEXT};
	const char *content = git_blob_rawcontent(blob);
	size_t size = (size_t)git_blob_rawsize(blob);

	if (size == old_size && !memcmp(old, content, size))
		return 0;
	if (memchr(content, '\0', MIN(size, BINARY_PROBE)))
		cost->bytes = size;
	else if (size > old_size && size - old_size > bytes_left)
		cost->bytes = size - old_size;
	else
		return git_diff_buffers(old, old_size, NULL, content, size, NULL, &options, NULL, NULL, NULL,
					count_line, cost);
	return 0;
}

int content_apply(git_repository *scratch, const struct section *section, const struct buffer *old, uint64_t bytes_left,
		  git_oid *ret_id, struct cost *ret_cost, struct error *err)
{
	struct binary_sizes sizes = {.bytes_left = bytes_left, .old_size = old->length};
	_cleanup_git_(diff) git_diff *diff = NULL;
	_cleanup_git_(blob) git_blob *blob = NULL;
	git_oid id;

	*ret_cost = (struct cost){0};
	if (section->body && (parse_hunks(section, &diff) < 0 ||
			      git_diff_foreach(diff, NULL, measure_binary_hunks, NULL, NULL, &sizes) < 0))
		return error_set_git(err, ERR_HANDOFF_BAD_PATCH, "the hunks for %s are damaged", section->to);
	if (sizes.damaged)
		return error_set(err, ERR_HANDOFF_BAD_PATCH, "the compressed data for %s is damaged", section->to);
	if (sizes.forward > bytes_left) {
		ret_cost->bytes = bytes_left + 1;
		return 0;
	}
	if (sizes.reverse > reverse_limit(&sizes))
		return error_set(err, ERR_HANDOFF_BAD_PATCH, "the reverse hunk for %s does not lead to the stored file",
				 section->to);
	if (make_blob(scratch, diff, section->binary, old, &id) < 0 || git_blob_lookup(&blob, scratch, &id) < 0 ||
	    measure_cost(buffer_text(old), section->kind == SECTION_COPY ? 0 : old->length, blob, bytes_left,
			 ret_cost) < 0)
		return error_set_git(err, ERR_HANDOFF_BAD_PATCH, "the patch does not apply to %s as it was stored",
				     section->from);
	if (section->kind == SECTION_DELETE && git_blob_rawsize(blob))
		return error_set(err, ERR_HANDOFF_BAD_PATCH, "the patch deletes %s, but not all of its content",
				 section->from);
	/* Charge all inflated bytes, or many hunks that each fit the budget could together exhaust memory. */
	ret_cost->bytes = MAX(ret_cost->bytes, sizes.forward);
	*ret_id = id;
	return 0;
}
