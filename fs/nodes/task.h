/*
 * A task is one thread's piece of work on the view: a request, a control message, or a slice of upkeep. One task runs
 * at a time. When it waits too long in a host call it is suspended, others run, and it is resumed after the call has
 * returned (channel/relay.h). So the view can change across a host call, and nowhere else.
 *
 * A task notes the nodes and descriptors that it uses. They, and its rules, stay valid while it is suspended. If the
 * rules are replaced meanwhile, or a path that it went by changes, it comes back stale (channel/suspension.h).
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"

/* How many can be suspended at once. */
#define TASK_LIMIT 128

/* How long a task may keep the others waiting before it is suspended. */
enum patience {
	PATIENCE_ENDLESS, /* it is not suspended */
	PATIENCE_SHORT,
	PATIENCE_LONG,
};

enum use_kind {
	USE_NODE,
	USE_NAME, /* a node that was found by its name */
	USE_PATH, /* a node whose path the task goes by */
	USE_DESCRIPTOR,
};

enum task_kind {
	TASK_UPKEEP,
	TASK_REQUEST,
	TASK_CLOSE,
};

struct task {
	enum task_kind kind;
	enum patience patience;
	uint64_t device;  /* of the file that it is about */
	uint64_t subject; /* a request's node id */
	uint64_t waits;   /* how often it has been suspended */
	uint64_t stale;   /* how often it has come back stale */
	bool active;
	bool uses_locks;    /* a request that takes, tests or releases a lock on its subject */
	bool changes_names; /* the host may be ahead of the nodes that it found by name */
	bool committed;     /* a request that must be finished even if it is stale, because it has had its effect */
	int32_t *changing;  /* if not NULL: holds the thread's id during a call that changes the host */
	struct use {
		uint64_t id; /* a node id or a descriptor */
		enum use_kind kind;
	} * uses;
	size_t use_count, use_capacity;
	struct task *next; /* among the suspended */
};

/* This thread's. */
extern _Thread_local struct task task_self;
/* Only the running task may look at this list. */
extern struct task *tasks_suspended;

void task_use(uint64_t id, enum use_kind kind);
/* Whether a suspended task uses it. */
bool tasks_use_descriptor(int fd);
/* How many suspended tasks of this kind wait for the device. */
unsigned tasks_waiting_for(enum task_kind kind, uint64_t device);

/* The request is to be served again. Until it has ended, its host calls fail with EIO and its reply is dropped. */
static inline bool task_is_cancelled(void)
{
	return task_self.stale && task_self.kind == TASK_REQUEST && !task_self.committed;
}

static inline enum patience task_raise_patience(enum patience patience)
{
	enum patience before = task_self.patience;

	if (before != PATIENCE_ENDLESS)
		task_self.patience = patience;
	return before;
}

static inline void task_restore_patience(const enum patience *before)
{
	task_self.patience = *before;
}

/* Until the end of the block. */
#define WITH_PATIENCE(level)                                                                                           \
	_unused_ _cleanup_(task_restore_patience) const enum patience patience_before = task_raise_patience(level)
