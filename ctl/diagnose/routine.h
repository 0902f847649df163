/* Refusals that every program causes and none minds. They stay in the log, and out of what is shown to a person. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* `refusal` is a line of the log. */
bool refusal_is_routine(const json_t *refusal);
