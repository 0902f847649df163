/*
 * Confines a worker with a memory limit, fewer capabilities and a seccomp filter. This happens before it reads its
 * first FUSE request, and leaves only what serving this view needs.
 */
#pragma once

#include "policy/spec.h"

/* A negative errno means that the worker must not serve. */
int confine_worker(const struct spec *spec);
