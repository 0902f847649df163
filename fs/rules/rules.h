/*
 * A policy laid onto the host as it is now: links in its paths resolved, the manifest read, the base profile added.
 * A set of rules never changes. When something that it was made from does, a new one is made.
 */
#pragma once

#include "access/reach.h"
#include "base/host.h"
#include "policy/manifest.h"
#include "policy/spec.h"

/* Where a view describes itself to its session. */
#define INFO_DIRECTORY "/.isoview"
/* The view again, for grants that lie under a tmpfs of the sandbox and cannot be bound there. */
#define INFO_VIEW_MOUNT INFO_DIRECTORY "/.view"

enum skill_state {
	SKILL_OK,
	SKILL_MISSING,
	SKILL_REFUSED,
	SKILL_UNVERIFIED,
};

struct skill {
	char *root; /* as the manifest spells it, or its name in a `within` root */
	char *name;
	char *link; /* its name in /.isoview/skills, or NULL */
	enum skill_state state;
	const char *cause; /* why it is refused or unverified */
	char *file;        /* the first one that fails verification, if the files have been looked at */
	struct position *position;
};

/* Called before a directory's entries are first looked at. Returns whether changes to them will be reported. */
typedef bool rules_watcher(void *data, struct position *directory);

struct placed;

struct rules {
	struct spec spec;
	struct tree *tree;
	struct live_file manifest, digests;
	struct position *manifest_position, *digests_position, *db_position;
	struct skill *skills;
	size_t skill_count;
	struct native *natives;
	size_t native_count;
	struct host_stat reserved[2]; /* the state and runtime directories, to know them by any name */
	bool all_watched;             /* inotify reports every change that would make the rules stale */
	unsigned holds;

	/* Only while the rules are being made. */
	struct tree *writable; /* all that a session with this policy can write */
	struct placed *placed;
	size_t placed_count;
	rules_watcher *watch;
	void *watch_data;
};

#define _cleanup_rules_ _cleanup_(rules_freep)

/* `watch` may be NULL. */
struct rules *rules_new(const struct spec *spec, rules_watcher *watch, void *watch_data);
/* Makes them last for one more rules_free(). */
struct rules *rules_hold(struct rules *rules);
void rules_free(struct rules *rules);

static inline void rules_freep(struct rules **rules)
{
	rules_free(*rules);
}

/* Whether the host has changed under the rules: at one position, or anywhere. `unwatched` skips what is watched. */
bool rules_stale_at(const struct rules *rules, const struct position *position);
bool rules_stale(const struct rules *rules, bool unwatched);

/* The manifest or the list of digests, if that is what lies at the position; or NULL. */
const struct live_file *rules_live_file_at(const struct rules *rules, const struct position *position);

/* The "manifest", "digests" and "skills" members of a status. */
json_t *rules_manifest_to_json(const struct rules *rules);
json_t *rules_digests_to_json(const struct rules *rules);
json_t *rules_skills_to_json(const struct rules *rules);
/* [{"path","access","source"}] for each grant in force. */
json_t *rules_grants_to_json(const struct rules *rules);
