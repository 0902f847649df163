#include "nodes/queue.h"

#include "base/alloc.h"

void queue_push(struct queue *queue, uint64_t id)
{
	if (queue_length(queue) == queue->capacity) {
		size_t capacity = queue->capacity ? queue->capacity * 2 : 64;
		uint64_t *ids = xcalloc(capacity, sizeof(*ids));

		for (size_t i = 0; i < queue_length(queue); i++)
			ids[(queue->popped + i) & (capacity - 1)] = queue_peek(queue, i);
		free(queue->ids);
		queue->ids = ids;
		queue->capacity = capacity;
	}
	queue->ids[queue->pushed++ & (queue->capacity - 1)] = id;
}

uint64_t queue_pop(struct queue *queue)
{
	uint64_t id = queue_peek(queue, 0);

	queue->popped++;
	return id;
}

void queue_clear(struct queue *queue)
{
	free(queue->ids);
	*queue = (struct queue){0};
}
