/* What `isoctl explain` says. schema/json/explain.schema.json describes it. */
#pragma once

#include "diagnose/attempt.h"

int explain_open(const struct spec *spec, struct question question, json_t **ret_answer, struct error *err);
