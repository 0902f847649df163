/*
 * Simulates the kernel's path walk in open(): components, symlinks, `..`, and the order of its checks. It makes no
 * policy decision of its own. Reading is open(O_RDONLY) and then read() or readdir(); writing is open(O_WRONLY |
 * O_CREAT).
 */
#pragma once

#include "diagnose/path-state.h"

struct walk {
	int error; /* 0, or the negative errno */
	enum reason reason;
	char *stop;              /* where the walk ended; contains no symlink */
	char *resolved;          /* `stop`, plus the components not yet walked */
	struct path_state state; /* at `stop` */
	char *store_fault;       /* why a shared store gives no projection */
	size_t link_count;
	struct walk_link {
		char *path, *target;
		const struct rule *grant; /* that holds the link, or NULL */
	} * links;
};

#define _cleanup_walk_ _cleanup_(walk_clear)

/* `path` is absolute. The walk points into the rules. */
void walk_open(const struct path_context *context, const char *path, bool write, struct walk *ret);
/* The last link on the way that lay inside a grant, or NULL. */
const struct walk_link *walk_granted_link(const struct walk *walk);
void walk_clear(struct walk *walk);
