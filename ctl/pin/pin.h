/*
 * A pin approves one digest of a launcher, or two during a rollout. Every digest comes from the caller: none is
 * approved just because the installed file has it. Each change is one durable transaction, and returns the updated pin
 * (store/pins.h).
 */
#pragma once

#include "pin/launcher.h"
#include "store/pins.h"

/* PIN_NOT_FOUND if there is none. */
int pin_get(struct store *store, const char *name, json_t **ret_pin, struct error *err);
/* Reads the pin's launcher, and returns it only if its digest is approved. */
int pin_verify(const json_t *pin, bool full_paths, struct launcher **ret, struct error *err);
/* pin_get() and pin_verify(). Errors show only the launcher's base name. */
int pin_open(struct store *store, const char *name, struct launcher **ret, struct error *err);

/* Validates the name and path of a pin that does not exist yet, and reads its launcher for pin_add(). */
int pin_prepare(struct store *store, const char *name, const char *path, struct launcher **ret, struct error *err);
int pin_add(struct store *store, const struct launcher *launcher, const char *digest, json_t **ret_pin,
	    struct error *err);
int pin_stage(struct store *store, const char *name, const char *digest, json_t **ret_pin, struct error *err);
int pin_promote(struct store *store, const char *name, json_t **ret_pin, struct error *err);
int pin_roll_back(struct store *store, const char *name, json_t **ret_pin, struct error *err);
