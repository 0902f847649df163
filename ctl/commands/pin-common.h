/* Option parsing and output for the pin commands, so that all read a digest and print a pin alike. */
#pragma once

#include "cli/command.h"
#include "pin/pin.h"
#include "session/session.h"

/* Reads --sha256. */
int digest_from_flags(struct call *call, struct digest *ret);
/* Prints the digests that a pin accepts. */
int output_pin(const struct call *call, json_t *pin);
/* Runs a command whose only argument is a pin's name: applies `change`, and prints the pin. */
int change_pin(struct call *call, int (*change)(struct store *, const char *, json_t **, struct error *));
