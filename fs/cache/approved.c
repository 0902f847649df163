#include "cache/approved.h"

#include <search.h>
#include <string.h>

#include "base/alloc.h"

#define MEMORY_LIMIT ((size_t)32 << 20)
/* What an entry takes besides its content, with its place in the index. */
#define OVERHEAD (sizeof(struct approved) + 64)

struct approved_cache {
	void *index;          /* for tfind(). An entry's first member is its key. */
	struct approved ring; /* its `newer` is the oldest entry */
	size_t used;
};

static int compare_digests(const void *a, const void *b)
{
	return strcmp(((const struct digest *)a)->hex, ((const struct digest *)b)->hex);
}

static void unlink_entry(const struct approved *entry)
{
	entry->newer->older = entry->older;
	entry->older->newer = entry->newer;
}

static void link_as_newest(struct approved_cache *cache, struct approved *entry)
{
	entry->newer = &cache->ring;
	entry->older = cache->ring.older;
	entry->older->newer = cache->ring.older = entry;
}

static void free_entry(void *entry)
{
	free(((struct approved *)entry)->bytes);
	free(((struct approved *)entry)->checkpoints);
	free(entry);
}

static void drop(struct approved_cache *cache, struct approved *entry)
{
	cache->used -= entry->cost + OVERHEAD;
	tdelete(entry, &cache->index, compare_digests);
	unlink_entry(entry);
	free_entry(entry);
}

const struct approved *approved_find(struct view *view, const struct digest *digest)
{
	struct approved **found = view->approved ? tfind(digest, &view->approved->index, compare_digests) : NULL;

	if (!found)
		return NULL;
	unlink_entry(*found);
	link_as_newest(view->approved, *found);
	return *found;
}

const struct approved *approved_add(struct view *view, const struct approved *model)
{
	struct approved *entry = xcalloc(1, sizeof(*entry)), **found;
	struct approved_cache *cache = view->approved;

	if (!cache) {
		cache = view->approved = xcalloc(1, sizeof(*cache));
		cache->ring.newer = cache->ring.older = &cache->ring;
	}
	for (struct approved *oldest = cache->ring.newer, *next; cache->used + model->cost > MEMORY_LIMIT;
	     oldest = next) {
		next = oldest->newer;
		drop(cache, oldest);
	}
	*entry = *model;
	found = tsearch(entry, &cache->index, compare_digests);
	if (!found)
		alloc_fail();
	if (*found != entry) {
		free_entry(entry);
		return *found;
	}
	link_as_newest(cache, entry);
	cache->used += entry->cost + OVERHEAD;
	return entry;
}

size_t approved_copy(struct view *view, const struct digest *digest, char *buffer, size_t room)
{
	const struct approved *known = approved_find(view, digest);

	if (!known || !known->bytes || known->size > room)
		return 0;
	memcpy(buffer, known->bytes, (size_t)known->size);
	return (size_t)known->size;
}

void approved_release_memory(struct view *view)
{
	struct approved_cache *cache = view->approved;

	if (!cache)
		return;
	for (struct approved *entry = cache->ring.newer, *next; entry != &cache->ring; entry = next) {
		next = entry->newer;
		if (entry->bytes)
			drop(cache, entry);
	}
}

void approved_detach(struct view *view)
{
	if (view->approved)
		tdestroy(view->approved->index, free_entry);
	free(TAKE(view->approved));
}
