/* Keeping the kernel's cache true: comparing suspect nodes with the host and the rules, and dropping what differs. */
#pragma once

#include "cache/suspects.h"

/* How long the kernel may cache what no event reports. With its rounding, that is within the manual's 50 ms. */
#define SHORT_TIMEOUT (25 * MILLISECOND)

void refresh_attach(struct view *view);
void refresh_detach(struct view *view);

/* Makes the rules again. They apply to the next request; the kernel's cache follows. */
void refresh_rules(struct view *view, const struct spec *spec);
/* Makes them again if anything that they came from is known to have changed. Returns whether it did. */
bool refresh_catch_up(struct view *view);
/* Before each request: the same, now and then, for what no watch reports. */
void refresh_poll(struct view *view);

/* Does a slice of the work. Returns when it should be called again, or 0. */
int64_t refresh_step(struct view *view);
/* Suspects everything. */
void refresh_sync(struct view *view);

/* One caller's wait. It starts as {0}. */
struct settling {
	bool begun;
	uint64_t last, descents;
};

/* Whether the work that was due at the first call is done, so that only its notices remain. */
bool refresh_has_settled(struct view *view, struct settling *settling);
/* Whether some of that work has been passed over, because a host call has not returned. */
bool refresh_waits_for_host(const struct view *view);
