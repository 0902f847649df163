/*
 * Predicts what a session's process finds at one symlink-free path. Inside the view the answer comes from
 * entry_probe(), so no access rule is repeated here. This module adds the sandbox's mounts, and the kernel's and the
 * host's checks of mode bits.
 */
#pragma once

#include "rules/probe.h"
#include "sandbox/layout.h"

/* The rules and mounts under which the process runs. */
struct path_context {
	const struct rules *rules;
	const struct layout *layout; /* the sandbox's mounts; NULL on the bare mount of a view */
};

enum mount_kind {
	ON_VIEW,
	ON_BIND,
	ON_TMPFS,       /* /tmp and scratch, taken as they are when the sandbox starts */
	ON_PROC_OR_DEV, /* the sandbox's own /proc and /dev */
};

struct path_state {
	const struct spec *spec;
	enum mount_kind mount_kind;
	const struct step *mount; /* the sandbox's mount that holds the path, or NULL */
	bool mounted_writable;
	bool in_native_grant; /* with ON_BIND */
	struct decision decision;
	struct view_entry entry;
	mode_t type; /* 0 if the lookup fails */
};

void path_state_get(const struct path_context *context, const char *path, struct path_state *ret);
/* NULL if the link has gone meanwhile. */
char *path_state_link_target(const struct path_state *state, const char *path);

/* Each gives 0 or a negative errno for `mask`, as access() takes it: the kernel's check, and then the host's. */
int path_state_check_modes(const struct path_context *context, const struct path_state *state, int mask);
int path_state_check_host(const struct path_state *state, const char *path, int mask);
