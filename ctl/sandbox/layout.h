/*
 * Plans what a sandbox mounts on top of the view that is its root. Steps apply in order: a later one covers an earlier
 * one.
 */
#pragma once

#include "rules/rules.h"

enum step_kind {
	STEP_TMPFS,
	STEP_HOST, /* a `bind`, or a native directory */
	STEP_VIEW, /* a part of the view again, where a tmpfs has hidden it */
	STEP_LINK, /* for such a part that cannot be mounted: a link, or a name that may be replaced or is missing */
};

struct layout {
	struct step {
		enum step_kind kind;
		char *path;
		char *source; /* on the host; for a link, its target */
		bool writable;
		bool is_native_grant; /* the view has the same files there, and is only slower */
	} * steps;
	size_t count;
	uint64_t tmpfs_size; /* of each STEP_TMPFS, or 0 for the kernel's default */
};

#define _cleanup_layout_ _cleanup_(layout_clear)

/* /proc and /dev are left to the caller, which mounts them first. Under `wrap`, so is all that the command line mounts.
 */
int layout_plan(const struct rules *rules, const char *view, struct layout *ret, struct error *err);
/* Fails where layout_plan() would, and does not look for native directories. */
int layout_check(const struct rules *rules, struct error *err);
void layout_clear(struct layout *layout);
/* Takes ownership of `source`. */
void layout_add(struct layout *layout, enum step_kind kind, const char *path, char *source, bool writable);
/* The last step at or above `path`, or NULL where the root's own files show. */
const struct step *layout_find_mount(const struct layout *layout, const char *path);
bool layout_has(const struct layout *layout, enum step_kind kind, const char *path);
/* Appends a sentence to `notes` for each part of the new `rules` that a sandbox started under `old` cannot follow. */
void layout_note_update(const struct spec *old, const struct rules *rules, json_t *notes);

void step_to_bwrap(const struct layout *layout, const struct step *step, struct strings *out);
/* The view as the root, /proc, /dev and the steps, as bubblewrap's arguments. */
void layout_to_bwrap(const struct layout *layout, const char *view, struct strings *out);
/* The namespaces and capabilities that go with them. */
void layout_isolate_bwrap(const struct spec *spec, struct strings *out);
