/*
 * Pins, as {"name","path","digest","staged","previous","history"}. A pin changes only together with its history, in the
 * caller's transaction.
 */
#pragma once

#include "base/json.h"
#include "store/store.h"

/* NULL if there is none. */
int store_find_pin(struct store *store, const char *name, json_t **ret_pin, struct error *err);
int store_list_pins(struct store *store, json_t **ret_pins, struct error *err);

/* Each returns 1 if it changed the pin, 0 if the pin's state does not allow the change, or -1 on failure. */
int store_add_pin(struct store *store, const char *name, const char *path, const char *digest, struct error *err);
int store_stage_pin(struct store *store, const char *name, const char *digest, struct error *err);
/* Only if `digest` is what is staged. */
int store_promote_pin(struct store *store, const char *name, const char *digest, struct error *err);
int store_roll_back_pin(struct store *store, const char *name, struct error *err);

/* Whether the pin approves the digest. `pin` may be NULL. */
bool pin_accepts(const json_t *pin, const char *digest);
