/*
 * A worker's state. One thread owns all of it and serves one request at a time, so there are no locks, no two changes
 * of one session can race, and at most one is half done when the worker dies. Slow work goes to jobs.h, which never
 * touches this, and messages that the kernel may block on go through the keeper (notices.h).
 */
#pragma once

#include "access/ownership.h"
#include "access/permit.h"
#include "base/clock.h"
#include "channel/jobs.h"
#include "nodes/nodes.h"
#include "nodes/queue.h"
#include "nodes/refusals.h"
#include "rules/probe.h"

#define LISTING_CACHE_SIZE 8

struct listing;
struct fuse_session;

struct projection {
	int fd, error; /* the current snapshot, or the negative errno of a lookup */
	char *cause;
	uint64_t version, source; /* of the snapshot, and of the store that it was made from */
	int64_t started;          /* when its making began */
	bool building, obsolete;  /* obsolete: it was made under another policy */
};

struct view {
	struct shared *shared;
	struct nodes nodes;
	struct rules *rules;
	int64_t rules_made, rules_checked;
	bool rules_dirty;

	int root_fd;
	dev_t root_device;
	bool writable, kernel_checks_modes;
	struct session_user user;

	struct fuse_session *session;
	struct parked *retried; /* the parked request being served, or NULL for the journal's */
	bool resuming;
	struct wait {
		int64_t since;
		uint64_t barrier; /* it has done its work, and waits for this (notices.h) */
		bool parked, with_job;
	} * waits; /* one for each parked request */
	int64_t retry_at, retry_interval;
	int32_t reply_backing_id;
	char *read_buffer;

	struct buffer path; /* scratch space of locate.c */
	struct node **lineage;
	size_t lineage_capacity;

	void *watches;
	size_t watch_count, watch_limit;
	bool unwatched;                 /* a watch was once not to be had */
	int64_t drained_at, changed_at; /* when events were last read, and the session last changed something */
	struct queue suspects, notices;
	uint32_t eviction_hand;
	int64_t evicted_at;

	int descriptor_budget, descriptors_held, descriptors_cached, descriptor_hand, directory_flushes;
	struct {
		uint64_t next; /* the file that a reader who follows the listing asks for next */
		unsigned length;
	} walk;
	struct listing *listings[LISTING_CACHE_SIZE];
	struct projection projection;
	struct refusals refusals;
	struct jobs *jobs;
};

/* Takes over from the last worker, if there was one. */
struct view *view_new(struct shared *shared, const struct spec *spec);
void view_free(struct view *view);

/* Does a slice of the work that is due between requests. Returns when more will be due, or 0 for never. */
int64_t view_housekeep(struct view *view);
/* Gives back memory that only a busy view needs. */
void view_rest(struct view *view);

/* Logs a refusal at a node, or at `name` inside it. Returns `error`. */
int view_refuse(struct view *view, const char *op, const struct node *node, const char *name, int error,
		enum reason reason, const struct rule *rule);

/* The kernel has dropped `count` references. */
void view_forget(struct view *view, struct node *node, uint64_t count);
/* Ends the node, and then its ancestors, if nothing holds them. */
void view_collect(struct view *view, struct node *node);
