/*
 * What the modules of a worker have in common: the node table, the rules in force, and facts that never change. Each
 * module's own state is behind a pointer whose type only its .c file defines. server/lifecycle.h puts a view together.
 *
 * One task uses a view at a time, so there are no locks. Others can run only while it waits in a host call (task.h).
 */
#pragma once

#include "access/ownership.h"
#include "access/permit.h"
#include "base/clock.h"
#include "nodes/nodes.h"
#include "nodes/task.h"
#include "rules/git-probe.h"
#include "rules/probe.h"

struct view {
	struct shared *shared;
	struct nodes nodes;
	struct rules *rules; /* only cache/refresh.c replaces them */

	struct host host;
	dev_t root_device;
	bool writable;            /* it is mounted read-write, so the kernel sends FUSE_OPEN */
	bool kernel_checks_modes; /* it is mounted with default_permissions */
	bool serves_any_user;     /* root has opened it for all users of the host */

	bool created_are_closed; /* no DESCRIPTOR_CREATED is left */
	char *log_error;         /* why the last attempt to save the refusals failed, or NULL */
	uint64_t suspensions;    /* of tasks, so far */

	struct git_memo git_memo;
	struct replaced_name {
		uint64_t key;
		int64_t time;
	} replaced[256]; /* cache/replaced.c */
	struct locator *locator;
	struct descriptors *descriptors;
	struct refusals *refusals;
	struct listings *listings;
	struct notices *notices;
	struct suspects *suspects;
	struct sweep *sweep;
	struct watches *watches;
	struct eviction *eviction;
	struct prefetch *prefetch;
	struct approved_cache *approved; /* NULL until a skill's file is verified, as is the next */
	struct passes *passes;
	struct channel *channel;
	struct jobs *jobs;
	struct snapshots *snapshots;
	struct reads *reads;
	struct flushes *flushes;
	struct recorder *recorder; /* NULL without "record" */
};
