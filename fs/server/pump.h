/*
 * The thread that delivers a worker's notices (cache/notices.h) to the kernel. It lives in the keeper: a delivery can
 * wait, unkillably, for a request to be answered, and a dead worker with such a thread could not be replaced.
 * It allocates nothing, so that the keeper may copy itself into a new worker at any moment.
 */
#pragma once

#include "nodes/shared.h"

bool pump_start(struct shared *shared);
/* Call it every few milliseconds while the worker may be in a host call. It passes over a notice that waits for one. */
void pump_check(struct shared *shared);
/* Waits a while for the thread to end between two deliveries. If it does not, it goes on as before. */
bool pump_stop(struct shared *shared);

/*
 * Ends a view's service. The kernel would go on answering from its cache with no server at all, so this empties the
 * cache while it fails every request. No worker may be serving.
 */
void pump_revoke_all(struct shared *shared);
