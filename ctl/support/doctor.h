/*
 * isoctl doctor: checks the machine and the installation. It experiments in a temporary directory, and repairs nothing.
 */
#pragma once

#include "base/json.h"

/*
 * Returns an array of {"name","state","message","hint"}. Session ids appear only in the optional member "items", so
 * that a bundle of one session can leave the others out.
 */
json_t *doctor_examine(void);
size_t doctor_count(const json_t *checks, const char *state);
