/* What is likely a mistake in a valid policy, on this host as it is now. */
#pragma once

#include "rules/rules.h"

/* [{"code","message"}]. Unless `real_session`, the id is a stand-in, and its own files are not expected to exist. */
json_t *check_policy(struct rules *rules, bool real_session);

/* For check_policy(). */
void check_exposure(struct rules *rules, json_t *warnings);
void check_warn(json_t *warnings, const char *code, const char *format, ...) _printf_(3, 4);
