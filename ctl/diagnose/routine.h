/*
 * Recognizes harmless refusals that most programs cause, such as the loader's lookup of /etc/ld.so.preload. They stay
 * in the log, and are only left out of what is shown to a person.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* `refusal` is a line of the log. */
bool refusal_is_routine(const json_t *refusal);
