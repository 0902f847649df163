#include "nodes/task.h"

#include "base/alloc.h"

/* How far back task_use() looks for a repeat. */
#define RECENT 4

_Thread_local struct task task_self;
struct task *tasks_suspended;

void task_use(uint64_t id, enum use_kind kind)
{
	struct task *task = &task_self;

	if (!task->active)
		return;
	for (size_t i = task->use_count; i && i + RECENT > task->use_count; i--)
		if (task->uses[i - 1].id == id && task->uses[i - 1].kind == kind)
			return;
	if (task->use_count == task->use_capacity) {
		task->use_capacity = task->use_capacity * 2 + 64;
		task->uses = xrealloc(task->uses, task->use_capacity, sizeof(*task->uses));
	}
	task->uses[task->use_count++] = (struct use){id, kind};
}

bool tasks_use_descriptor(int fd)
{
	for (const struct task *task = tasks_suspended; task; task = task->next)
		for (size_t i = 0; i < task->use_count; i++)
			if (task->uses[i].kind == USE_DESCRIPTOR && task->uses[i].id == (uint64_t)fd)
				return true;
	return false;
}

unsigned tasks_waiting_for(enum task_kind kind, uint64_t device)
{
	unsigned count = 0;

	for (const struct task *task = tasks_suspended; task; task = task->next)
		count += task->kind == kind && task->device == device;
	return count;
}
