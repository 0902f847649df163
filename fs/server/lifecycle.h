/* Putting a view together from its modules, giving them time between requests, and taking it apart. */
#pragma once

#include "nodes/view.h"

/* Takes over from the last worker, if there was one. */
struct view *view_new(struct shared *shared, const struct spec *spec);
void view_free(struct view *view);

/* As channel_serve(), with what must come before and after each request. */
int view_serve_request(struct view *view);
/* Does a slice of the work that is due between requests. Returns when more will be due, or 0 for never. */
int64_t view_run_due_work(struct view *view);
/* Gives back memory that only a busy view needs. */
void view_release_memory(struct view *view, bool with_listings);
