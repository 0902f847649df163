/*
 * The warnings of `isoctl check`: likely mistakes in a valid policy, given the host as it is now. They never affect
 * access.
 */
#pragma once

#include "rules/rules.h"

/* [{"code","message"}]. Unless `real_session`, the id is a stand-in, and its own files are not expected to exist. */
json_t *check_policy(struct rules *rules, bool real_session);

/* For check_policy(). */
void check_exposure(struct rules *rules, json_t *warnings);
void check_git(struct rules *rules, json_t *warnings);
void check_store(const struct rules *rules, json_t *warnings);
void check_warn(json_t *warnings, const char *code, const char *format, ...) _printf_(3, 4);
