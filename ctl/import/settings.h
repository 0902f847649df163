/* Reading the members of another tool's settings. An error names the key, and no value but a path. */
#pragma once

#include "import/draft.h"

struct entry {
	const char *key, *text; /* as in the settings */
	bool relative;
	struct spot spot;
};

/* Turns the text of an entry, after any `~`, into our pattern syntax. */
typedef char *entry_translator(const char *text);

struct list_reading {
	entry_translator *translate;
	const char *directory; /* a pattern, for relative entries */
	void (*take)(struct draft *draft, const struct entry *entry, void *data);
	void *data;
};

/* Calls `take` for each path in `list`, which may be NULL. */
int settings_each(struct draft *draft, const json_t *list, const char *key, const struct list_reading *reading);
/* The member may be missing. JSON_TRUE stands for both truth values. */
int settings_expect(struct draft *draft, const json_t *object, const char *key, json_type type);
/* Notes each key of `object` that is not in `known`, a list of words. */
void settings_note_others(struct draft *draft, json_t *object, const char *known, const char *why);
