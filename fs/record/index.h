/* A hash table from 64-bit hashes to numbers that are not 0. It starts as {0}. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct index {
	struct index_slot {
		uint64_t key, value;
	} * slots;
	size_t count, capacity;
};

/* 0 if the key is not there. */
uint64_t index_get(const struct index *index, uint64_t key);
void index_set(struct index *index, uint64_t key, uint64_t value);
void index_remove(struct index *index, uint64_t key);
void index_clear(struct index *index);
