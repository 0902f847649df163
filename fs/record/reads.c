#include "record/reads.h"

#include "base/text.h"
#include "nodes/locate.h"
#include "record/recorder.h"

bool record_has_reads(const struct view *view)
{
	return view->recorder && view->recorder->reads;
}

/* The node's path, if a read of it is still to be logged. */
static const char *unread_path(struct view *view, const struct node *node, const struct decision *decision)
{
	const char *path;

	if (!record_has_reads(view) || decision_is_private(decision) || rule_is_from_base_profile(decision->rule) ||
	    rule_is(decision->rule, RULE_INFO))
		return NULL;
	path = locate_path(view, node, NULL);
	return recorder_knows_path(view->recorder, path) & KNOWN_READ ? NULL : path;
}

int record_read(struct view *view, const struct node *node, const struct decision *decision)
{
	struct entry entry = {ENTRY_READ, unread_path(view, node, decision)};
	int r;

	if (!entry.path)
		return 0;
	r = log_append(view->recorder->reads_fd, &entry);
	if (r == 0)
		recorder_learn(view->recorder, &entry);
	return r;
}

/* A writer of an empty file can read back only what is written later, and keeps its passthrough. */
static bool may_read(const struct host_stat *stat, int flags)
{
	return (flags & O_ACCMODE) == O_RDONLY ||
	       ((flags & O_ACCMODE) == O_RDWR && stat->st.st_size && !(flags & O_TRUNC));
}

bool record_awaits_read(struct view *view, const struct node *node, const struct decision *decision,
			const struct host_stat *stat, int flags)
{
	const char *path = may_read(stat, flags) ? unread_path(view, node, decision) : NULL;

	/* SQLite shares this mapping with the host's processes, which only passthrough allows. */
	return path && !(view->shared->passthrough && text_ends_with(path, "-shm"));
}

int record_passthrough(struct view *view, const struct node *node, const struct decision *decision,
		       const struct host_stat *stat, int flags)
{
	return node->backing_id && may_read(stat, flags) ? record_read(view, node, decision) : 0;
}
