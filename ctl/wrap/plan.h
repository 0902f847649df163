/*
 * Chooses how the sandbox gets each thing that a command line leaves in it: from a view, or from bubblewrap as before.
 * It asks the policy's rules what they refuse and where they apply, and decides no access itself.
 *
 * View 0 is the sandbox's root. A view shows the host's files at the host's paths, so a bind at another path that needs
 * filtering gets a view of its own, of which only that bind is mounted.
 */
#pragma once

#include "rules/rules.h"
#include "wrap/mounts.h"

#define NO_VIEW (-1)

enum provider {
	BY_BUBBLEWRAP, /* its option is passed on */
	BY_VIEW,       /* it is in a view that shows there already */
	BY_VIEW_MOUNT, /* that part of a view is mounted there */
	BY_NOTHING,    /* it is left out */
};

struct planned {
	struct mount *mount;
	const struct planned *parent; /* the mount that it lies in; NULL for the root */
	const struct planned *bind;   /* the same past any masks, if that is a bound directory */
	enum provider provider;
	int view;                  /* that serves its content, or has its rule if it is a mask */
	int parent_view;           /* that serves the directory that it is in */
	bool in_made_up_directory; /* which is in a view, and is not the host's */
	bool is_known_to_root;     /* view 0 has it as a mount point */
	bool is_filtered;          /* a bind in which some rule has to be enforced */
	const char *mask_key;      /* "deny" or "absent"; NULL where a carve-out of the policy does all that it would */
};

struct plan {
	struct planned *items; /* as in the mounts */
	size_t count;
	int view_count;
	struct strings closed; /* isoview's own directories, where a native bind would show them */
};

#define _cleanup_plan_ _cleanup_(plan_clear)

/* `policy` is made from the policy given to `wrap` alone. Changes the kind of some `mounts`. Clear `ret` after a
 * failure too. */
int plan_make(struct mounts *mounts, const struct machine *machine, const struct rules *policy, bool native_base,
	      struct plan *ret, struct error *err);
void plan_clear(struct plan *plan);

/* The path that `item` has in the view that its directory is in. */
char *planned_view_path(const struct planned *item);
/* Whether the view has to serve it: a file or directory, as opposed to a socket or a device. */
bool mount_is_grant(const struct mount *mount);
