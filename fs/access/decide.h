/*
 * The access decision. It is made one component at a time, on paths that hold no link, and does no I/O: it depends
 * on names alone, so a refusal says nothing about what the host has. Everything that grants or refuses is in decide.c.
 */
#pragma once

#include "access/tree.h"

/* A path on which more patterns than this are half-matched at once is refused. */
#define DECISION_WIDTH 96

enum access {
	ACCESS_REFUSED,
	ACCESS_ABSENT,
	ACCESS_PASSAGE,  /* can be passed through, and is in no listing */
	ACCESS_ANCESTOR, /* listed, with made-up attributes */
	ACCESS_READ,
	ACCESS_WRITE,
};

enum reason {
	REASON_GRANTED,
	REASON_MISSING,
	REASON_NO_GRANT,
	REASON_DENY_RULE,
	REASON_ABSENT_RULE,
	REASON_OTHER_SESSION,
	REASON_READ_ONLY,
	REASON_HOST_PERMISSIONS,
	REASON_RESERVED,
};

struct decision {
	enum access access;
	const struct rule *rule; /* the one that covers the path, or NULL */
	bool exact;              /* it matched this very path */

	/* What the next step needs. */
	const struct position *literal;
	const struct rule *cover, *base_cover;
	unsigned depth, cover_depth, count;
	const struct position *active[DECISION_WIDTH];
};

void policy_decide_root(const struct tree *tree, struct decision *ret);
/* `ret` may be `parent`. */
void policy_decide(const struct tree *tree, const struct decision *parent, const char *name, struct decision *ret);
void policy_decide_path(const struct tree *tree, const char *path, struct decision *ret);
void policy_decide_position(const struct tree *tree, const struct position *position, struct decision *ret);

/* Whether the path is an ancestor only because a pattern might match beneath it. */
bool decision_is_speculative(const struct decision *decision);
/* Whether the kernel has to look the name up at every access. */
bool decision_is_uncached(const struct decision *decision);
/* Why the path cannot be read, or cannot be written. */
enum reason decision_reason(const struct decision *decision);
const char *reason_name(enum reason reason);

/* Each of these gives 0 or the negative errno for the session. */
int decide_write(const struct decision *path);
int decide_mkdir(const struct decision *path);
int decide_remove(const struct decision *path);
int decide_symlink(const struct decision *parent, const struct decision *path);
int decide_move_directory(const struct decision *from, const struct decision *to);
