/*
 * What a process of the session finds at one path that holds no link. In the view that is entry_probe()'s word; this
 * module adds what lies around it: the mounts of a sandbox, and the kernel's and the host's checks of mode bits.
 */
#pragma once

#include "rules/probe.h"
#include "sandbox/layout.h"

/* Where the process stands. */
struct standpoint {
	const struct rules *rules;
	const struct layout *layout; /* the sandbox's mounts; NULL on the bare mount of a view */
};

enum zone {
	ZONE_VIEW,
	ZONE_BIND,
	ZONE_TMPFS,  /* /tmp and scratch, taken as they are when the sandbox starts */
	ZONE_KERNEL, /* the sandbox's own /proc and /dev */
};

struct sight {
	enum zone zone;
	bool mounted_writable;
	struct decision decision;
	struct view_entry entry;
	mode_t type; /* 0 if the lookup fails */
};

void sight_take(const struct standpoint *from, const char *path, struct sight *ret);
/* NULL if the link has gone meanwhile. */
char *sight_link_target(const struct sight *sight, const char *path);

/* Each gives 0 or a negative errno for `mask`, as access() takes it: the kernel's check, and then the host's. */
int sight_check_modes(const struct standpoint *from, const struct sight *sight, int mask);
int sight_check_host(const struct sight *sight, const char *path, int mask);
