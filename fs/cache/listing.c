#include "cache/listing.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "nodes/locate.h"
#include "rules/private-dirs.h"

#define LISTING_CACHE_SIZE 8

struct listings {
	struct listing *recent[LISTING_CACHE_SIZE]; /* the latest first */
};

static void listing_free(struct listing *listing)
{
	if (!listing)
		return;
	buffer_free(&listing->names);
	free(listing->entries);
	free(listing);
}

void listing_drop(struct view *view, const struct node *directory)
{
	for (size_t i = 0; i < LISTING_CACHE_SIZE; i++)
		if (view->listings->recent[i] && (!directory || view->listings->recent[i]->directory == directory))
			listing_free(TAKE(view->listings->recent[i]));
}

void listings_attach(struct view *view)
{
	view->listings = xcalloc(1, sizeof(*view->listings));
}

void listings_detach(struct view *view)
{
	listing_drop(view, NULL);
	free(TAKE(view->listings));
}

static void add(struct listing *listing, const char *name, uint8_t type)
{
	int64_t offset = (int64_t)(text_hash(0, name) >> 2) + LISTING_FIRST_OFFSET;

	listing->entries = array_grow(listing->entries, listing->count, sizeof(*listing->entries));
	listing->entries[listing->count++] = (struct listed){offset, (uint32_t)listing->names.length, type};
	buffer_append(&listing->names, name, strlen(name) + 1);
}

static const struct dirent *next_name(DIR *directory)
{
	const struct dirent *entry;

	do {
		errno = 0;
		entry = readdir(directory);
	} while (entry && (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")));
	return entry;
}

/* Before the host is asked, too: only a directory is searched for a match, and that stays on the way to one. */
static bool may_lead_to_match(const struct decision *decision)
{
	return decision->access == ACCESS_ANCESTOR ||
	       (decision->access == ACCESS_UNKNOWN && !decision->rule && decision_leads_to_pattern_grant(decision));
}

static bool is_kept_privately(const struct decision *decision)
{
	return decision_is_private(decision) || (decision->only_new_rule && !decision->rule);
}

/* For LISTED_IF_GRANT_BENEATH. What the host has at a private path is no match: the listing would give it away. */
static bool leads_to_match(const struct rules *rules, const struct decision *decision, bool is_private, int dir_fd,
			   const char *name)
{
	DIR *directory = file_open_stream(host_open(dir_fd, name, O_RDONLY | O_DIRECTORY));
	bool found = false;

	for (const struct dirent *entry; directory && !found && (entry = next_name(directory));) {
		struct decision child;

		decide_child(rules->tree, decision, entry->d_name, &child);
		if (is_private ? is_kept_privately(&child) : decision_may_read(&child) && !decision_is_private(&child))
			found = true;
		else if (may_lead_to_match(&child) ||
			 (decision_is_private(&child) && decision_leads_to_pattern_grant(&child)))
			found = leads_to_match(rules, &child, is_private, dirfd(directory), entry->d_name);
	}
	if (directory)
		closedir(directory);
	return found;
}

/* The names of one side: the private directory's, or the host's. */
static int add_names(struct view *view, struct listing *listing, const struct decision *decision, bool is_private)
{
	int fd = locate_open_on(view, listing->directory, is_private, O_RDONLY | O_DIRECTORY), r;
	DIR *directory = file_open_stream(fd);

	if (!directory)
		return fd;
	for (const struct dirent *entry; (entry = next_name(directory));) {
		struct decision child;
		enum listed_from from;

		decide_child(view->rules->tree, decision, entry->d_name, &child);
		/* Of a name that the host has, the host has nothing more to say, unless a match could lie beneath. */
		if (child.access == ACCESS_UNKNOWN && (is_private || may_lead_to_match(&child)))
			locate_decide_child(view, listing->directory, decision, entry->d_name, &child);
		from = decide_listing(&child);
		if (from == LISTED_FROM_HOST && decision_is_private(&child) != is_private)
			continue;
		if (from == LISTED_IF_GRANT_BENEATH) {
			listing->unwatched_inputs = true;
			if (!leads_to_match(view->rules, &child, is_private, fd, entry->d_name))
				continue;
		}
		if (from == LISTED_FROM_HOST || from == LISTED_IF_GRANT_BENEATH)
			add(listing, entry->d_name, entry->d_type);
	}
	r = -errno;
	closedir(directory);
	return r;
}

static void add_named(struct view *view, struct listing *listing, const struct decision *decision)
{
	position_foreach_child (at, decision->position) {
		struct decision child;

		if (!position_leads_to_grant(at))
			continue;
		locate_decide_child(view, listing->directory, decision, position_name(at), &child);
		listing->unwatched_inputs = listing->unwatched_inputs || child.depends_on_host ||
					    decision_is_private(&child) != decision_is_private(decision);
		if (decide_listing(&child) == LISTED_FROM_RULES)
			add(listing, position_name(at), DT_UNKNOWN);
	}
}

static int compare_offsets(const void *a, const void *b)
{
	const struct listed *one = a, *other = b;

	return (one->offset > other->offset) - (one->offset < other->offset);
}

/* Only a real directory's own side has to exist. Any other failure must not pass for an empty listing. */
static int add_side(struct view *view, struct listing *listing, const struct decision *decision, bool is_private)
{
	bool own_side = is_private == decision_is_private(decision),
	     required = own_side && !listing->directory->synthetic;
	int r;

	if (!required && !(is_private && decision_may_hold_private(decision)) &&
	    !(decision_leads_to_pattern_grant(decision) && (!is_private || view->host.private_fd >= 0)))
		return 0;
	listing->unwatched_inputs = listing->unwatched_inputs || !own_side;
	r = add_names(view, listing, decision, is_private);
	if (!required && (r == -ENOENT || r == -ENOTDIR || r == -ELOOP || r == -EACCES || r == -EDEADLK))
		return 0;
	return r;
}

/* A directory on the way to matches can be on both sides. */
static void drop_repeats(struct listing *listing)
{
	size_t kept = 0;

	for (size_t i = 0; i < listing->count; i++) {
		const struct listed *entry = &listing->entries[i], *last = kept ? &listing->entries[kept - 1] : NULL;

		if (!last || last->offset != entry->offset ||
		    strcmp(listing->names.data + last->name, listing->names.data + entry->name) != 0)
			listing->entries[kept++] = *entry;
	}
	listing->count = kept;
}

static int build(struct view *view, struct listing *listing, const struct decision *decision)
{
	bool committed = task_self.committed;
	int r;

	private_dirs_before_listing(view->rules, &view->host, decision);
	task_self.committed = committed;
	r = add_side(view, listing, decision, false);
	if (r == 0)
		r = add_side(view, listing, decision, true);
	if (r < 0)
		return r;
	add_named(view, listing, decision);
	if (listing->count)
		qsort(listing->entries, listing->count, sizeof(*listing->entries), compare_offsets);
	drop_repeats(listing);
	return 0;
}

int listing_get(struct view *view, struct node *directory, const struct decision *decision, bool anew,
		struct listing **ret)
{
	struct listing *listing;
	int r;

	for (size_t i = 0; !anew && i < LISTING_CACHE_SIZE; i++) {
		if (view->listings->recent[i] && view->listings->recent[i]->directory == directory) {
			*ret = view->listings->recent[i];
			return 0;
		}
	}
	listing_drop(view, directory);
	listing = xcalloc(1, sizeof(*listing));
	listing->directory = directory;
	r = build(view, listing, decision);
	if (r < 0) {
		listing_free(listing);
		return r;
	}
	listing_free(view->listings->recent[LISTING_CACHE_SIZE - 1]);
	memmove(view->listings->recent + 1, view->listings->recent,
		(LISTING_CACHE_SIZE - 1) * sizeof(struct listing *));
	*ret = view->listings->recent[0] = listing;
	return 0;
}

size_t listing_seek(const struct listing *listing, int64_t offset)
{
	size_t low = 0, high = listing->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (listing->entries[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
