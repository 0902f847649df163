/*
 * Reads the members of another tool's settings. An error quotes keys and paths, but no other value: it may be a secret.
 */
#pragma once

#include "import/draft.h"

/* One path from a list in the settings. */
struct settings_entry {
	const char *key, *text; /* as in the settings */
	bool relative;
	struct location location;
};

struct list_reader {
	const char *directory; /* the pattern at which relative entries start */
	void (*handle)(struct draft *draft, const struct settings_entry *entry, void *data);
	void *data;
};

/* Returns NULL with `err` set. */
json_t *settings_read(const char *file, struct error *err);
/* Sets the entry's location from `pattern`, its text in our syntax. A relative one starts at the pattern `directory`.
 */
int settings_locate(struct draft *draft, struct settings_entry *entry, const char *directory, const char *pattern);
/* `list` may be NULL. */
int settings_check_list(struct draft *draft, const json_t *list, const char *key);
/* Calls reader->handle for each literal path in `list`, which may be NULL. */
int settings_each(struct draft *draft, const json_t *list, const char *key, const struct list_reader *reader);
/* Checks the type of a member, if it is present. JSON_TRUE stands for any boolean. */
int settings_check_type(struct draft *draft, const json_t *object, const char *key, json_type type);
/* Adds a "left out" note for each key of `object` that is not among the space-separated words of `known`. */
void settings_note_unknown_keys(struct draft *draft, json_t *object, const char *known, const char *why);
