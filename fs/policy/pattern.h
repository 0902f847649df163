/*
 * Path patterns. The canonical form is absolute and normalized, has `~` and variables expanded, keeps `${session}`, and
 * escapes each literal `*`, `?`, `$`, `\` and trailing blank with `\`. Parsing a canonical pattern does not change it.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

#define PATTERN_SESSION "${session}"
#define SESSION_ID_LIMIT 128

/* Internal wildcards that replace ${session}: any id but this session's, and any id. A policy cannot contain them. */
#define PATTERN_OTHER_ID "\001"
#define PATTERN_ANY_ID "\002"

enum pattern_kind {
	PATTERN_LITERAL,   /* no wildcard */
	PATTERN_GRANT,     /* `*` and `?` */
	PATTERN_CARVE_OUT, /* also `**`; for "deny" and "absent" */
};

struct pattern_origin {
	const char *home;      /* NULL if unknown */
	const char *directory; /* what a relative path is relative to */
	json_t *variables;     /* see variables.h; may be NULL */
	json_t *used;          /* unless NULL, an object that is given each variable that is expanded */
};

int pattern_parse(const char *text, enum pattern_kind kind, const struct pattern_origin *origin, char **ret_pattern,
		  struct error *err);

/* The pattern that matches exactly this path, and the reverse for a pattern without wildcards. */
char *pattern_escape(const char *literal);
char *pattern_unescape(const char *pattern);
/* Replaces each ${session}: those in the first component that has one with `first`, the others with `later`. */
char *pattern_substitute(const char *pattern, const char *first, const char *later);
/* The path that a pattern without wildcards names for a session. */
char *pattern_path(const char *pattern, const char *session);
bool pattern_has_session(const char *pattern);
bool pattern_has_wildcard(const char *pattern);

/* The literal suffix of one component's pattern, after its last wildcard. Every name that matches ends with it. */
const char *pattern_literal_end(const char *pattern);
/* Matches one component. */
bool pattern_match(const char *pattern, const char *name, const char *session);

int session_id_check(const char *id, struct error *err);
