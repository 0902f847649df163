/* A first-in, first-out queue of node ids. It starts as {0}. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct queue {
	uint64_t *ids;
	size_t capacity;
	uint64_t pushed, popped;
};

static inline size_t queue_length(const struct queue *queue)
{
	return (size_t)(queue->pushed - queue->popped);
}

static inline uint64_t queue_peek(const struct queue *queue, size_t offset)
{
	return queue->ids[(queue->popped + offset) & (queue->capacity - 1)];
}

void queue_push(struct queue *queue, uint64_t id);
uint64_t queue_pop(struct queue *queue);
void queue_clear(struct queue *queue);
