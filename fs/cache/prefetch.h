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
/* Returns how many bytes of the file are in `buffer`: all of them, or 0. It does not wait for a disk. */
size_t prefetch_read(int fd, const struct host_stat *stat, char *buffer, size_t size);
/* Only while the kernel has no open file of the node: a page that is locked for a READ would block the worker. */
void prefetch_store_now(const struct view *view, const struct node *node, char *content, size_t length);
/* Gives the buffers' memory back, if the keeper has emptied them. */
void prefetch_release_memory(struct view *view);
