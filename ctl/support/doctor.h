/* Checks of the machine and the installation. They try things in a directory of their own, and repair nothing. */
#pragma once

#include "base/json.h"

/*
 * An array of {"name","state","message","hint"}. Only the further member "items" names sessions, so that a bundle of
 * one session can leave the others out.
 */
json_t *doctor_examine(void);
size_t doctor_count(const json_t *checks, const char *state);
