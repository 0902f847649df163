/* Putting rules into the tree, and marking the directories that lead to them. For the files that make a rule set. */
#pragma once

#include "access/tree.h"
#include "rules/resolve.h"

/* Sets a flag on `position` and its ancestors. */
#define MARK_UPWARDS(start, flag)                                                                                      \
	for (struct position *marked = (start); marked && !marked->flag; marked = marked->parent)                      \
	marked->flag = true

struct placed {
	struct rule *rule;
	struct resolution resolution;
	struct position *end; /* of the rule's whole path */
};

/* Fills rules->writable with every place that this session, or another with the same policy, can write. */
void place_writable(struct rules *rules);

/* Resolves `pattern`, which has no ${session} left in it, and places a copy of `model`. Valid until the next call. */
struct placed *place_pattern(struct rules *rules, const struct rule *model, const char *spelling, const char *pattern);
/* The same for a pattern of the policy, with this session's id for ${session}. */
struct placed *place_for_session(struct rules *rules, const struct rule *model, const char *pattern);
/* Takes over `resolution`. */
struct placed *place_resolved(struct rules *rules, struct rule *rule, struct resolution *resolution);
/* Places a rule at exactly `path`, without looking at the host. */
struct rule *place_unresolved(struct rules *rules, const struct rule *model, const char *path);
void place_native(struct rules *rules, const struct placed *placed, bool writable, bool unfiltered);
/* Completes the bind that place_native() has just added for `rule`. `from` may be NULL. */
void place_bind_source(struct rules *rules, struct rule *rule, const char *from);
/* Patterns for the names beside a file under which programs write its next version. */
void temporary_name_patterns(const struct position *file, struct strings *out);

/* Lets carve-out patterns that match a link go on beneath its target. Call it once the rules are all placed. */
void place_aliases(struct rules *rules);
/* Blocks a rule whose path holds the session's id, if the host has that name in another letter case. */
void place_check_own_spelling(struct rules *rules, struct placed *placed);
/* Call it once the rules and aliases are all placed. */
void place_folded_names(struct position *parent);
/* Marks the way to each rule that can win. Call it last. */
void place_marks(struct rules *rules);

/* Reads the manifest or the list of digests, which is at the end of `resolution`. Returns whether it is ok. */
bool read_live_file(const struct resolution *resolution, struct live_file *file, struct buffer *out);
/* Keeps sessions from the names under which the host writes that file's next version. */
void deny_temporaries(struct rules *rules, const char *key, const struct position *file);
/* Adds a grant for each of the paths or names that the manifest has. `found` may be NULL. */
void place_skills(struct rules *rules, const json_t *found);
/* Hangs the list of digests beneath the skills' roots. Call it once all that a session can write is placed. */
void place_digests(struct rules *rules);
/* Gives each skill that is not refused a `link` of its own. */
void name_skill_links(struct rules *rules);
/* Sets the state of each skill, once the rules are all placed. */
void set_skill_states(struct rules *rules);
/* The patterns that "repository" grants for writing. */
void repository_write_patterns(const struct rules *rules, struct strings *out);
/* The policy's own pattern, if that is what is granted, or NULL. */
const char *repository_own_pattern(const struct rules *rules);
void place_repository_grants(struct rules *rules);
/* Call it once the policy's other rules and the base profile are placed. */
void place_repository_limits(struct rules *rules);
void place_mount_points(struct rules *rules);
void mark_mount_points(struct rules *rules);
void place_private(struct rules *rules);
/* Marks the places where "existence": "shown" does not apply, although no rule covers them. */
void place_concealed(struct rules *rules);
void place_base(struct rules *rules);
