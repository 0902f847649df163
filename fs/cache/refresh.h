/* Keeping the kernel's cache true: comparing suspect nodes with the host and the rules, and dropping what differs. */
#pragma once

#include "cache/suspects.h"

/* How long the kernel may cache what no event reports. With its rounding, that is within the manual's 50 ms. */
#define SHORT_TIMEOUT (25 * MILLISECOND)

/* Makes the rules again. They apply to the next request; the kernel's cache follows. */
void refresh_rules(struct view *view, const struct spec *spec);
/* Makes them again if anything that they came from is known to have changed. Returns whether it did. */
bool refresh_catch_up(struct view *view);
/* Before each request: the same, now and then, for what no watch reports. */
void refresh_poll(struct view *view);

/* Returns when it should be called again, or 0. */
int64_t refresh_step(struct view *view);
/* Examines every suspect, and returns a barrier (notices.h). */
uint64_t refresh_finish(struct view *view);
/* The same, after suspecting everything. */
uint64_t refresh_sync(struct view *view);
