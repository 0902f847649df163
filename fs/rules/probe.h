/* Looking at the host for fs/access. The view and `explain` both ask here. */
#pragma once

#include "access/entry.h"
#include "access/ownership.h"
#include "rules/rules.h"

/* How a session's files are reached, and who it is. */
struct host {
	int root_fd;
	int private_fd; /* the session's private directory, which has the same paths beneath it; or a negative errno */
	struct session_user user;
	/* Who is asking. It differs from `user` only in a view of root's that other users share. */
	uid_t caller_uid;
	gid_t caller_gid;
};

#define _cleanup_host_ _cleanup_(host_detach)

void host_attach(const struct spec *spec, struct host *ret);
void host_detach(struct host *host);
/* Opens an absolute path with host_open(): the session's private one, or the host's. */
int host_open_path(const struct host *host, bool is_private, const char *path, int flags);

/* Completes the decision on `path`, if decision_is_incomplete(). */
void probe_decision(const struct rules *rules, const struct host *host, const char *path, struct decision *decision);
/* decide_path(), completed at each component. */
void probe_decide_path(const struct rules *rules, const struct host *host, const char *path, struct decision *ret);

/* `dir_fd` is the directory that holds `name`, or the negative errno of opening it. See decision_needs_host(). */
void entry_probe(const struct rules *rules, const struct decision *decision, int dir_fd, const char *name,
		 struct view_entry *ret);
