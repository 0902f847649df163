#include "record/index.h"

#include "base/alloc.h"

static struct index_slot *find(const struct index *index, uint64_t key)
{
	size_t at = key & (index->capacity - 1);

	while (index->slots[at].value && index->slots[at].key != key)
		at = (at + 1) & (index->capacity - 1);
	return &index->slots[at];
}

static void grow(struct index *index)
{
	struct index larger = {.count = index->count, .capacity = index->capacity ? index->capacity * 2 : 256};

	larger.slots = xcalloc(larger.capacity, sizeof(*larger.slots));
	for (size_t i = 0; i < index->capacity; i++)
		if (index->slots[i].value)
			*find(&larger, index->slots[i].key) = index->slots[i];
	free(index->slots);
	*index = larger;
}

uint64_t index_get(const struct index *index, uint64_t key)
{
	return index->count ? find(index, key)->value : 0;
}

void index_set(struct index *index, uint64_t key, uint64_t value)
{
	struct index_slot *slot;

	if (index->count >= index->capacity / 4 * 3)
		grow(index);
	slot = find(index, key);
	index->count += !slot->value;
	*slot = (struct index_slot){key, value};
}

void index_remove(struct index *index, uint64_t key)
{
	struct index_slot *slot = index->count ? find(index, key) : NULL;
	size_t mask = index->capacity - 1;

	if (!slot || !slot->value)
		return;
	slot->value = 0;
	index->count--;
	/* A search ends at the first free slot, so those that follow are placed again. */
	for (size_t at = (size_t)(slot - index->slots + 1) & mask; index->slots[at].value; at = (at + 1) & mask) {
		struct index_slot moved = index->slots[at];

		index->slots[at].value = 0;
		*find(index, moved.key) = moved;
	}
}

void index_clear(struct index *index)
{
	free(index->slots);
	*index = (struct index){0};
}
