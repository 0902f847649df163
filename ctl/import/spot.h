/* Where an imported entry points, and how it lies to a path. Links are resolved, so that two spellings compare equal.
 */
#pragma once

#include "policy/pattern.h"

struct spot {
	char *pattern; /* canonical, as the settings spell it */
	char *real;    /* the same, with the links before its first wildcard resolved */
	char *path;    /* what `real` names; NULL if it has a wildcard */
};

#define _cleanup_spot_ _cleanup_(spot_clear)

enum relation {
	RELATION_APART,
	RELATION_BENEATH, /* the spot is, or can match, something beneath the path */
	RELATION_COVERS,  /* it matches the path or an ancestor */
};

struct spot spot_from_pattern(const char *pattern);
struct spot spot_from_path(const char *directory, const char *name);
void spot_clear(struct spot *spot);
/* `path` holds no link. */
enum relation spot_relation(const struct spot *spot, const char *path);
