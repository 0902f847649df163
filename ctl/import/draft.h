/* A policy while it is being imported: the rules so far, what they give at a path, and the notes for the user. */
#pragma once

#include "base/buffer.h"
#include "import/spot.h"

/* The stricter is the greater. */
enum tier {
	TIER_NONE,
	TIER_WRITE,
	TIER_READ,
	TIER_DENY,
};

struct draft_rule {
	enum tier tier; /* TIER_NONE once it is withdrawn */
	struct spot spot;
	bool firm; /* a deny that no deeper grant may reopen */
};

struct draft {
	const char *home;
	struct draft_rule *rules;
	size_t count;
	struct strings protected; /* patterns to be read-only inside write grants */
	bool network;
	json_t *notes;
	struct error *err;
};

void draft_clear(struct draft *draft);
void draft_note(struct draft *draft, const char *kind, const char *format, ...) _printf_(3, 4);

void draft_add(struct draft *draft, enum tier tier, const struct spot *spot, bool firm);
/* The rule that decides `path`, which holds no link; NULL if there is none. */
const struct draft_rule *draft_rule_at(const struct draft *draft, const char *path);
enum tier draft_tier_at(const struct draft *draft, const char *path);
/* Whether anything that the spot matches may be writable. */
bool draft_may_write(const struct draft *draft, const struct spot *spot);
/* Takes away writing there, and adds no reading. The spot has no `**`. Returns whether there was any to take. */
bool draft_protect(struct draft *draft, const struct spot *spot);

/* The valid policy, with the home directory spelled `~`. */
int draft_finish(const struct draft *draft, json_t **ret_policy);
