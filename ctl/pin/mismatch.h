/*
 * The text of PIN_MISMATCH: one sentence for any user, then the details that distinguish an outdated pin from
 * tampering. No hint includes the file's actual digest, because a ready-to-paste command would approve whatever is
 * there.
 */
#pragma once

#include "base/json.h"
#include "pin/launcher.h"

/* Each sets `err`, and returns a negative value. */
int mismatch_at_launch(const json_t *pin, const struct launcher *launcher, struct error *err);
int mismatch_at_promote(const json_t *pin, const struct launcher *launcher, struct error *err);
int mismatch_at_add(const char *digest, const struct launcher *launcher, struct error *err);
