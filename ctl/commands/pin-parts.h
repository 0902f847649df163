/* What the pin commands share. */
#pragma once

#include "cli/command.h"
#include "pin/pin.h"
#include "session/session.h"

/* Reads --sha256. */
int digest_from_flags(struct call *call, struct digest *ret);
/* Prints what a pin accepts after a change. */
int output_pin(const struct call *call, json_t *pin);
/* The whole of a command that takes only the pin's name. */
int change_pin(struct call *call, int (*change)(struct store *, const char *, json_t **, struct error *));
