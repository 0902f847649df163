/*
 * The wording of PIN_MISMATCH: a sentence that anybody can act on, then what tells a stale pin from tampering. No hint
 * holds the file's digest, because a command that is ready to paste would approve whatever is there.
 */
#pragma once

#include "base/json.h"
#include "pin/launcher.h"

/* Each sets `err`, and returns a negative value. */
int mismatch_at_launch(const json_t *pin, const struct launcher *launcher, struct error *err);
int mismatch_at_promote(const json_t *pin, const struct launcher *launcher, struct error *err);
int mismatch_at_add(const char *digest, const struct launcher *launcher, struct error *err);
