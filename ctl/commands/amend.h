/* What `grant` and `revoke` share. */
#pragma once

#include "cli/command.h"

/* Gives the session and the path in the call's arguments `access`: "read", "write" or "deny". */
int amend_session(struct call *call, const char *access);
/* Prints the "not_revoked" and "notes" of a report, here and for `update`. */
void print_reservations(const json_t *report);
