/*
 * Recording changes. Each change to the host lies between two hooks. The first logs what is there, and saves the file
 * if the change could lose it; if that fails, the change must not be made. The second logs what is left, whether or not
 * the first or the change succeeded, so that `undo` can tell the session's work from anyone else's.
 */
#pragma once

#include "nodes/view.h"

/* A name that is about to be made, removed or renamed. */
struct record_name {
	struct view *view;
	const struct node *parent;
	int dir_fd;
	const char *name;
	bool is_private;
};

enum record_effect {
	RECORD_ATTRIBUTES, /* or its number of names */
	RECORD_CONTENT,
};

int record_before_create(struct record_name name);
int record_before_remove(struct record_name name);
/* `made`: the file there is new, so that nothing of it ever needs saving. */
void record_after(struct record_name name, bool made);
/* The same for a file that was made as `fd`, with or without that name. */
void record_created(struct record_name name, int fd, bool named);
int record_before_rename(struct record_name from, struct record_name to, bool exchange);
void record_after_rename(struct record_name from, struct record_name to);

int record_before_change(struct view *view, const struct node *node, int fd, enum record_effect effect);
void record_after_change(struct view *view, const struct node *node, int fd);
/* Passthrough and mappings write without a request, so an open for writing counts as a change that lasts. */
int record_open(struct view *view, const struct node *node, int fd);
/* If that has failed, or the open has after it. */
void record_open_failed(struct view *view, const struct node *node, int fd);
/* Call it before a handle is closed. */
void record_close(struct view *view, int fd);

/* The log, which has to be synced before anything that the session syncs; or a negative value. */
int record_log_fd(const struct view *view);
