#include "channel/admission.h"

#include "nodes/descriptors.h"

/* Of the requests that may wait for the host. */
#define NODE_REQUEST_LIMIT 8
#define DEVICE_REQUEST_LIMIT 32

/* The other node that the request names, or NULL. */
static const struct node *second_node(struct view *view, const struct fuse_in_header *request, const struct node *first)
{
	const void *body = request + 1;

	switch (request->opcode) {
	case FUSE_LOOKUP:
		return node_find(&view->nodes, first, body);
	case FUSE_RENAME:
	case FUSE_RENAME2:
		return node_get(&view->nodes, ((const struct fuse_rename_in *)body)->newdir);
	case FUSE_LINK:
		return node_get(&view->nodes, ((const struct fuse_link_in *)body)->oldnodeid);
	default:
		return NULL;
	}
}

static unsigned waiting_for_node(uint64_t id)
{
	unsigned count = 0;

	for (const struct task *task = tasks_suspended; task; task = task->next)
		count += task->subject == id;
	return count;
}

static bool uses_locks(const struct view *view, const struct fuse_in_header *request, const struct node *node)
{
	if (request->opcode == FUSE_FLUSH || request->opcode == FUSE_RELEASE)
		return descriptor_find(view, node, DESCRIPTOR_LOCK) >= 0;
	return request->opcode == FUSE_SETLK || request->opcode == FUSE_SETLKW || request->opcode == FUSE_GETLK;
}

static bool locks_are_busy(uint64_t id)
{
	for (const struct task *task = tasks_suspended; task; task = task->next)
		if (task->uses_locks && task->subject == id)
			return true;
	return false;
}

bool admission_check(struct view *view, const struct fuse_in_header *request)
{
	const struct node *first = node_get(&view->nodes, request->nodeid);
	const struct node *second = first ? second_node(view, request, first) : NULL;
	const struct node *subject = request->opcode == FUSE_LOOKUP ? second : first;

	if (!first)
		return true;
	task_self.uses_locks = uses_locks(view, request, first);
	/* Any other release makes no host call. */
	if (request->opcode == FUSE_RELEASE && !task_self.uses_locks)
		return true;
	task_self.subject = subject ? node_id(&view->nodes, subject) : 0;
	task_self.device = node_device(&view->nodes, subject ? subject : first);
	if (!tasks_suspended)
		return true;
	if (node_is_changing(&view->nodes, first) || node_is_changing(&view->nodes, second))
		return false;
	if (task_self.uses_locks && locks_are_busy(task_self.subject))
		return false;
	/* A read that is going to be refused makes no host call. */
	if (request->opcode == FUSE_READ && !access_meets(first->access, NEED_READ))
		return true;
	return tasks_waiting_for(TASK_REQUEST, task_self.device) < DEVICE_REQUEST_LIMIT &&
	       (!subject || waiting_for_node(task_self.subject) < NODE_REQUEST_LIMIT);
}
