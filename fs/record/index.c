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

void index_clear(struct index *index)
{
	free(index->slots);
	*index = (struct index){0};
}
