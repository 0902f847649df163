/* What isoview needs of the kernel and has no fallback for. docs/install.md lists the rest. */
#pragma once

#include "base/error.h"

#define KERNEL_MINIMUM "5.10"

/* Fails with KERNEL_UNSUPPORTED if Linux is older than that, or if a filter refuses one of its newer system calls. */
int kernel_check(struct error *err);
