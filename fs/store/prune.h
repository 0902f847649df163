/* Deleting old sessions. Their rows in other tables go too, by ON DELETE CASCADE. */
#pragma once

#include <stdint.h>

#include "store/store.h"

/* Sessions that were closed at least `age_ms` ago: [{"session","closed_at"}]. */
int store_prune(struct store *store, int64_t age_ms, bool dry_run, json_t **ret_sessions, struct error *err);
