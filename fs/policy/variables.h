/*
 * The variables of a policy's paths: a JSON object of strings, with "cwd" and what --var gives. A value is literal
 * text. HOME and session are not among them; pattern.c expands those.
 */
#pragma once

#include "base/error.h"

#define VARIABLE_CWD "cwd"

/* The length of the `${NAME}` at `text`, or 0. */
size_t variable_reference_length(const char *text);
/* Takes NAME=VALUE. */
int variables_assign(json_t *variables, const char *assignment, struct error *err);
/* `directory` is NULL if it cannot be found, which is an error only where ${cwd} is used. */
void variables_set_cwd(json_t *variables, const char *directory);
/* The value, or NULL if it is unset or unfit for a path. `variables` may be NULL. */
const char *variables_get(const json_t *variables, const char *name, struct error *err);
/* Fails if any value from --var is unfit, used or not. */
int variables_check(json_t *variables, struct error *err);
