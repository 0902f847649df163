/*
 * A policy under construction: the rules so far, the access that they give at a path, and the notes for the user. Only
 * draft_finish() turns it into a policy, and it validates the result.
 */
#pragma once

#include "base/buffer.h"
#include "import/location.h"

#define DRAFT_NO_NETWORK                                                                                               \
	"isoview filters no traffic, so there is no network; \"network.forward\" can reach a proxy that does"

enum draft_access {
	DRAFT_NONE,
	DRAFT_WRITE,
	DRAFT_READ,
	DRAFT_DENY,
	DRAFT_SCRATCH,
};

struct draft_rule {
	enum draft_access access; /* DRAFT_NONE once it is withdrawn */
	struct location location;
	bool final;            /* a deny that no deeper grant may reopen */
	bool absent;           /* a deny that gives ENOENT */
	struct strings except; /* of a deny: the paths that it leaves out */
};

struct draft {
	const char *home;
	struct draft_rule *rules;
	size_t count;
	struct strings read_only; /* patterns to be read-only inside write grants */
	bool network;
	json_t *notes;
	struct error *err;
};

void draft_clear(struct draft *draft);
void draft_note(struct draft *draft, const char *kind, const char *format, ...) _printf_(3, 4);

void draft_add(struct draft *draft, enum draft_access access, const struct location *location, bool final);
/* The rule that decides `path`, which must contain no symlink; NULL if there is none. */
const struct draft_rule *draft_rule_at(const struct draft *draft, const char *path);
enum draft_access draft_access_at(const struct draft *draft, const char *path);
/* Whether anything that the location matches may be writable. */
bool draft_may_write(const struct draft *draft, const struct location *location);
/*
 * Makes the location read-only where it is writable, with each link or file on the way to it, and grants no new reads.
 * It must have no `**`. Returns whether anything was writable.
 */
bool draft_make_read_only(struct draft *draft, const struct location *location);

/* Builds and validates the policy, with the home directory written as `~`. */
int draft_finish(const struct draft *draft, json_t **ret_policy);
