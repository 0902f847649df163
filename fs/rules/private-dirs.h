/*
 * The private paths that start as empty directories. A profile names dozens and a session uses few, so each is made
 * when the session first looks at it. Before it changes the name of one, all are made, so that none comes back.
 */
#pragma once

#include "rules/probe.h"

/* Before a view opens: all that are missing become due again. Makes the native ones, which no lookup would reach. */
int private_dirs_begin(const struct rules *rules, const struct host *host);
/* Whether a directory is still to be made for this path. */
bool private_dirs_due(const struct rules *rules, const struct host *host, const struct decision *decision);

/* A directory that cannot be made stays missing, and due. */
void private_dirs_before_lookup(const struct rules *rules, const struct host *host, const struct decision *decision);
void private_dirs_before_listing(const struct rules *rules, const struct host *host, const struct decision *directory);
int private_dirs_before_change(const struct rules *rules, const struct host *host, const struct decision *decision);
