/*
 * A location is the path or pattern of an imported entry, both as written and with symlinks resolved. Comparisons use
 * the resolved form, so two spellings of one file compare equal.
 */
#pragma once

#include "policy/pattern.h"

struct location {
	char *pattern;  /* canonical, with symlinks unresolved */
	char *resolved; /* with the symlinks before its first wildcard resolved */
	char *path;     /* `resolved`, unescaped; NULL if it has a wildcard */
};

#define _cleanup_location_ _cleanup_(location_clear)

enum relation {
	RELATION_DISJOINT,
	RELATION_BENEATH, /* the location is, or can match, something beneath the path */
	RELATION_COVERS,  /* it matches the path or an ancestor */
};

/* The components before the first that has a wildcard; "" if there are none. */
char *location_literal_prefix(const char *pattern);
struct location location_from_pattern(const char *pattern);
struct location location_from_path(const char *directory, const char *name);
void location_clear(struct location *location);
/* `path` must contain no symlink. */
enum relation location_relation(const struct location *location, const char *path);
