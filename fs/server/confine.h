/* Taking from a worker, before it reads its first request, every right that serving this view does not need. */
#pragma once

#include "policy/spec.h"

/* A negative errno means that the worker must not serve. */
int confine_worker(const struct spec *spec);
