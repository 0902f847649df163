/*
 * A program that reads a directory's files in the order of the listing (grep -r, tar, cp -r) pays a round trip for
 * each. Once that is seen, the next small files are pushed into the kernel's cache before they are asked for. They go
 * down the same pipe as the notices, so a change or a revocation that comes later also reaches the kernel later.
 */
#pragma once

#include "nodes/view.h"

void prefetch_attach(struct view *view);
void prefetch_detach(struct view *view);

/* Call it when the start of a file is being read. */
void prefetch_after(struct view *view, struct node *node, enum access access);
/* Gives the buffers' memory back, if the keeper has emptied them. */
void prefetch_release_memory(struct view *view);
