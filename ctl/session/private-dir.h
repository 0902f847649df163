/* A session's directory for its "private" paths, in the state directory. Only its own view serves what is in it. */
#pragma once

#include "rules/rules.h"
#include "server/private-remove.h"

/* Before the view opens: makes it, and leaves what is there. See rules/private-dirs.h. */
int private_dir_prepare(const struct rules *rules, struct error *err);
