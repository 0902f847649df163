/*
 * inotify on the host's directories: those that the kernel has looked into, and those that the rules were resolved
 * through. What lies in a watched directory is cached until an event says otherwise; what does not, only briefly.
 */
#pragma once

#include "nodes/view.h"

void watch_attach(struct view *view);
void watch_detach(struct view *view);
size_t watch_count(const struct view *view);
/* Whether every directory that needed a watch got one. */
bool watch_is_complete(const struct view *view);

/*
 * Watches a directory and its ancestors; call it before looking inside. With `content`, changes to the files in it are
 * reported too, and not only names that come and go. Returns whether it is watched.
 */
bool watch_directory(struct view *view, struct node *directory, bool content);
void watch_drop(struct view *view, struct node *directory);
/* The session has made `count` changes to names in the directory, of which the kernel knows already. */
void watch_expect(struct node *directory, unsigned count);
/*
 * When events should be read next. A session that is writing raises several for each file, and they cost least when
 * they are read together, after it has finished with the file.
 */
int64_t watch_due(const struct view *view);
/* The session is changing something. */
void watch_note_write(struct view *view);

/* Makes rules whose directories are watched, in the place of those of view->rules. NULL if newer ones were begun. */
struct rules *watch_new_rules(struct view *view, const struct spec *spec);
/* A number that changes with view->rules. */
int64_t watch_rules_version(const struct view *view);
/* Whether something that they were made from is known to have changed, and new ones can be made now. */
bool watch_rules_dirty(const struct view *view);
/* Whether a suspended task is making new ones. */
bool watch_making_rules(const struct view *view);
/* These find that out without events, by looking at the host. */
void watch_check_rules(struct view *view, bool only_unwatched);
void watch_check_manifest(struct view *view);
int64_t watch_rules_checked(const struct view *view);

/* Turns the events that have arrived into suspects (suspects.h). */
void watch_drain(struct view *view);
/* A number that changes whenever that finds any. */
int64_t watch_events_read(const struct view *view);
