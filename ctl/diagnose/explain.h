/* Builds the answer of `isoctl explain` from a simulated open(). It follows schema/json/explain.schema.json. */
#pragma once

#include "diagnose/attempt.h"

int explain_open(const struct spec *spec, struct question question, json_t **ret_answer, struct error *err);
