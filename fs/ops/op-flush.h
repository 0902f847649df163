/* The state of op-flush.c. */
#pragma once

#include "nodes/view.h"

void flushes_attach(struct view *view);
void flushes_detach(struct view *view);
