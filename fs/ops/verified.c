#include "ops/verified.h"

#include <fcntl.h>
#include <string.h>

#include "access/verify.h"
#include "base/alloc.h"
#include "base/file.h"
#include "cache/approved.h"
#include "cache/attributes.h"
#include "cache/prefetch.h"
#include "cache/suspects.h"
#include "channel/channel.h"
#include "nodes/descriptors.h"
#include "nodes/locate.h"
#include "ops/hashing.h"
#include "record/reads.h"

/* A file of up to this size is hashed at once, in under a millisecond, and kept whole. */
#define SMALL_FILE_LIMIT ((uint64_t)256 << 10)
/* O_NONBLOCK: a FIFO swapped in must not hang the server. */
#define READ_FLAGS (O_RDONLY | O_NONBLOCK | O_NOCTTY)

int verified_open_unchecked(struct view *view, const struct node *node, int flags)
{
	/* Not locate_open(): a skill that is deleted and copied again detaches its nodes, and has the same bytes. */
	return host_open_path(&view->host, false, locate_path(view, node, NULL), flags);
}

int verified_locking_fd(struct view *view, struct node *node)
{
	int fd = descriptor_find(view, node, DESCRIPTOR_CACHE);

	return fd >= 0 ? fd
		       : descriptor_add(view, node, verified_open_unchecked(view, node, READ_FLAGS),
					&(struct descriptor){.kind = DESCRIPTOR_CACHE});
}

/* Takes over `fd`, which may be a negative errno. `ret` is as from approved_find(). */
static int load_small(struct view *view, const struct decision *decision, int fd, size_t size,
		      const struct approved **ret)
{
	/* One more, to tell the approved file from one that only starts like it. */
	_cleanup_free_ char *bytes = xrealloc(NULL, size + 1, 1);
	ssize_t got = fd < 0 ? fd : file_read_at(fd, bytes, size + 1, 0);
	struct digest actual;

	close_fd(&fd);
	if (got < 0)
		return (int)got;
	actual = digest_of(bytes, (size_t)got);
	if ((size_t)got != size || !verify_content(decision, &actual))
		return -EBADMSG;
	*ret = approved_add(view, &(struct approved){actual, size, TAKE(bytes), .cost = size});
	return 0;
}

/* Logs a failure that is a refusal, and returns the errno for the session. */
static int refuse(struct view *view, const char *op, const struct node *node, const char *name,
		  const struct decision *decision, int error)
{
	/* All but the first say that something other than a regular file has been swapped in. */
	bool mismatch = error == -EBADMSG || error == -ELOOP || error == -EISDIR || error == -ESPIPE ||
			error == -ENXIO || error == -ENOTDIR;

	if (!mismatch && error != -EACCES)
		return error;
	return ops_refuse(view, op, node, name, -EACCES, mismatch ? REASON_DIGEST_MISMATCH : REASON_HOST_PERMISSIONS,
			  decision->rule);
}

static uint64_t settled_stat_hash(const struct host_stat *stat)
{
	return host_stat_is_racy(stat) ? 0 : host_stat_hash(stat);
}

/* Saves hashing it again. If the times deceive, the open succeeds, and a read still gets no other bytes. */
static bool is_unchanged(struct view *view, const struct node *parent, const char *name,
			 const struct decision *decision, const struct view_entry *entry)
{
	const struct node *node = node_find(&view->nodes, parent, name);

	return node && node_matches_entry(node, decision, entry) && node->verified_stat &&
	       node->verified_stat == host_stat_hash(&entry->stat);
}

static int publish(struct view *view, struct node *parent, const char *name, const struct decision *decision,
		   const struct view_entry *entry, uint64_t stat_hash, struct fuse_entry_param *ret)
{
	struct node *node = attributes_publish(view, parent, name, decision, entry, ret);

	if (!node)
		return -ENFILE;
	node->verified_stat = stat_hash;
	return 0;
}

static int publish_large(struct view *view, struct node *parent, const char *name, const struct decision *decision,
			 struct view_entry *entry, struct fuse_entry_param *ret)
{
	_cleanup_free_ char *path = xstrdup(locate_path(view, parent, name));
	const uint64_t stat_hash = host_stat_hash(&entry->stat);
	struct hashing_request request = {path, decision->approved, (uint64_t)entry->stat.st.st_size,
					  settled_stat_hash(&entry->stat), channel_arrival(view)};
	int r = hashing_verify(view, &request);

	if (r < 0)
		return r;
	entry->stat.st.st_size = (off_t)request.size;
	r = publish(view, parent, name, decision, entry, request.stat_hash, ret);
	/* It may have changed during the pass, when the event found no node. */
	if (r == 0 && request.stat_hash != stat_hash)
		ret->entry_timeout = 0;
	return r;
}

int verified_publish(struct view *view, struct node *parent, const char *name, const struct decision *decision,
		     struct view_entry *entry, struct fuse_entry_param *ret)
{
	const uint64_t size = (uint64_t)entry->stat.st.st_size, stat_hash = settled_stat_hash(&entry->stat);
	const struct approved *known;
	int r = 0;

	if (is_unchanged(view, parent, name, decision, entry))
		return publish(view, parent, name, decision, entry, stat_hash, ret);
	if (size > SMALL_FILE_LIMIT)
		r = publish_large(view, parent, name, decision, entry, ret);
	else if ((r = load_small(view, decision,
				 host_open_path(&view->host, false, locate_path(view, parent, name), READ_FLAGS),
				 (size_t)size, &known)) == 0)
		r = publish(view, parent, name, decision, entry, stat_hash, ret);
	return refuse(view, "lookup", parent, name, decision, r);
}

void verified_publish_listed(struct view *view, struct node *parent, int dir_fd, const char *name,
			     const struct decision *decision, struct view_entry *entry, struct fuse_entry_param *ret)
{
	const uint64_t size = (uint64_t)entry->stat.st.st_size, stat_hash = settled_stat_hash(&entry->stat);
	const struct approved *known;

	if (is_unchanged(view, parent, name, decision, entry) ||
	    (size <= PREFETCH_SIZE && dir_fd >= 0 &&
	     load_small(view, decision, host_open(dir_fd, name, READ_FLAGS), (size_t)size, &known) == 0))
		publish(view, parent, name, decision, entry, stat_hash, ret);
}

static int reply_recorded(fuse_req_t req, struct target *target, const char *data, size_t size)
{
	int r = record_read(target->view, target->node, &target->decision);

	if (r == 0)
		fuse_reply_buf(req, data, size);
	return r;
}

/* Each of the next two replies, unless it fails. The range lies within the file. */
static int read_small(fuse_req_t req, struct target *target, size_t size, uint64_t offset)
{
	struct view *view = target->view;
	/* A copy, since the cache can drop the bytes while the record is written. */
	_cleanup_free_ char *data = xrealloc(NULL, size, 1);
	const struct approved *known;
	int r = 0;

	if (offset == 0 && !record_has_reads(view))
		prefetch_after(view, target->node, target->decision.access);
	known = approved_find(view, target->decision.approved);
	if (!known)
		r = load_small(view, &target->decision, verified_open_unchecked(view, target->node, READ_FLAGS),
			       (size_t)target->node->verified_size, &known);
	if (r != 0 || known->size != target->node->verified_size)
		return r != 0 ? r : -EBADMSG;
	memcpy(data, known->bytes + offset, size);
	return reply_recorded(req, target, data, size);
}

static int read_large(fuse_req_t req, struct target *target, size_t size, uint64_t offset)
{
	struct view *view = target->view;
	const uint64_t file_size = target->node->verified_size, block = hashing_block_size(file_size);
	const uint64_t first = offset / block, after_last = (offset + size + block - 1) / block;
	const size_t length =
		(size_t)((after_last * block < file_size ? after_last * block : file_size) - first * block);
	_cleanup_free_ char *path = xstrdup(locate_path(view, target->node, NULL));
	struct hashing_request request = {path, target->decision.approved, file_size};
	int r = approved_find(view, request.approved) ? 0 : hashing_verify(view, &request);
	const struct approved *known = approved_find(view, request.approved);
	struct digest_stream before, after;
	_cleanup_free_ char *data = NULL;
	ssize_t got;
	int fd;

	if (r < 0 || !known || known->size != file_size)
		return r < 0 ? r : -EBADMSG;
	before = known->checkpoints[first];
	after = known->checkpoints[after_last];
	data = xrealloc(NULL, length, 1);
	fd = host_open_path(&view->host, false, path, READ_FLAGS);
	got = fd < 0 ? fd : file_read_at(fd, data, length, first * block);
	close_fd(&fd);
	if (got < 0)
		return (int)got;
	if (!hashing_confirms(&before, data, (size_t)got, &after))
		return -EBADMSG;
	return reply_recorded(req, target, data + (offset - first * block), size);
}

void verified_read(fuse_req_t req, struct target *target, size_t size, uint64_t offset)
{
	const uint64_t file_size = target->node->verified_size;
	int r;

	if (offset >= file_size) {
		fuse_reply_buf(req, "", 0);
		return;
	}
	size = file_size - offset < size ? (size_t)(file_size - offset) : size;
	r = (file_size > SMALL_FILE_LIMIT ? read_large : read_small)(req, target, size, offset);
	if (r == -EINPROGRESS) {
		fuse_reply_none(req);
	} else if (r < 0) {
		invalidate_content(target->view, target->node, false);
		ops_reply(req, refuse(target->view, "read", target->node, NULL, &target->decision,
				      r == -ENOENT ? -ESTALE : r));
	}
}
