/* Removes a view's private directory, whatever the session has made in it. */
#pragma once

#include "base/error.h"

/* The view must not be open. It follows no link, and succeeds if there is nothing. */
int private_dir_remove(const char *state_dir, const char *id, struct error *err);
