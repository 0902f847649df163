/* Keeping the kernel's cache true: comparing suspect nodes with the host and the rules, and dropping what differs. */
#pragma once

#include "server/view.h"

/* Each includes the one before it. */
enum suspicion {
	SUSPECT_ITSELF = 1,
	SUSPECT_MOVED,   /* and everything beneath it */
	SUSPECT_CHANGED, /* events were lost, so drop even what looks the same */
};

void refresh_suspect(struct view *view, struct node *node, enum suspicion suspicion);
void refresh_everything(struct view *view, enum suspicion suspicion);
void refresh_content(struct view *view, struct node *node, bool attributes_only);
/* inotify says that the file has been written to, or that its attributes have changed. */
void refresh_event(struct view *view, struct node *node, bool attributes_only);
void refresh_listing(struct view *view, struct node *directory);
/* The name no longer leads to this node. */
void refresh_retire(struct view *view, struct node *node);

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
