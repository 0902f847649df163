/*
 * Whether a path may be granted to an open session, and whether to propose that. A refused path is untrusted: a session
 * may have tried it just to get it approved. So nothing is proposed that `suggest` would withhold.
 */
#pragma once

#include "diagnose/attempt.h"
#include "session/update.h"

/* GRANT_OVERRULED for what the session's own rules do not show: another session's path, or its sandbox's /dev. */
int grant_check(const struct session *session, const char *path, struct error *err);

struct grant_adviser;

#define _cleanup_grant_adviser_ _cleanup_(grant_adviser_freep)

/* NULL if the session is not open, or state.db cannot be read. The session must outlive it. */
struct grant_adviser *grant_adviser_new(const struct session *session);
void grant_adviser_freep(struct grant_adviser **adviser);
/* The `isoctl grant` command, quoted for a shell, after which the refused open() would work; or NULL. */
char *grant_adviser_command(const struct grant_adviser *adviser, struct question question);
