/* Listings of a real directory under a policy, with no mount: which names they hold, and how a reader resumes. */
#include <fcntl.h>
#include <sys/mman.h>

#include "base/path.h"
#include "base/text.h"
#include "cache/listing.h"
#include "fixture.h"
#include "nodes/locate.h"

static struct view view;

static void make_view(const char *policy)
{
	static const char *const files[] = {"d/a", "d/b.md", "d/.env", "d/sub/c.md", "d/other/e", "s/me/x", "s/you/x"};

	for (size_t i = 0; i < COUNT_OF(files); i++)
		fixture_write(files[i], "");
	view = (struct view){shared_new(), .rules = fixture_rules(policy)};
	host_attach(&view.rules->spec, &view.host);
	nodes_attach(&view.nodes, view.shared);
	locate_attach(&view);
	listings_attach(&view);
}

static void free_view(void)
{
	listings_detach(&view);
	locate_detach(&view);
	nodes_clear(&view.nodes);
	rules_free(view.rules);
	host_detach(&view.host);
	close(view.shared->shared_fd);
	munmap(view.shared, sizeof(*view.shared));
}

static struct listing *list(const char *directory, bool anew)
{
	_cleanup_free_ char *path = fixture_path(directory);
	struct node *node = node_at(&view.nodes, ROOT_NODE);
	struct decision decision;
	struct listing *listing;

	component_foreach (name, path) {
		struct node *known = node_find(&view.nodes, node, name);

		node = known ? known : node_add(&view.nodes, node, name, &(struct node){.type = S_IFDIR});
	}
	locate_decide(&view, node, &decision);
	node->synthetic = decision_may_read(&decision) ? SYNTHETIC_NONE : SYNTHETIC_DIRECTORY;
	ck_assert_int_eq(listing_get(&view, node, &decision, anew, &listing), 0);
	return listing;
}

static void add_names(const struct listing *listing, size_t first, size_t end, struct strings *names)
{
	for (size_t i = first; i < end; i++)
		strings_add(names, listing->names.data + listing->entries[i].name);
}

static void assert_names(struct strings *names, const char *expected)
{
	_cleanup_buffer_ struct buffer text = {0};
	size_t count = names->count;

	strings_sort_unique(names);
	ck_assert_uint_eq(names->count, count);
	for (size_t i = 0; i < count; i++)
		buffer_printf(&text, "%s%s", i ? " " : "", names->items[i]);
	ck_assert_str_eq(buffer_text(&text), expected);
}

static const struct {
	const char *policy, *directory, *names;
} rows[] = {
	{"'read': 'd'", "d", ".env a b.md other sub"},
	{"'read': 'd', 'deny': '**/.env'", "d", "a b.md other sub"},
	{"'read': 'd', 'absent': 'd/sub'", "d", ".env a b.md other"},
	{"'read': ['d', 'd/sub/c.md']", "d/sub", "c.md"},
	{"'read': 'd/sub/c.md'", "d", "sub"},
	{"'read': ['d', 'd/sub/c.md'], 'deny': 'd/*'", "d", "sub"},
	{"'read': 'd/*.md'", "d", "b.md"},
	{"'read': 'd/*/*.md'", "d", "sub"},
	{"'read': 'd/*/*.md', 'deny': 'd/sub'", "d", ""},
	{"'read': 'gone/*.md'", "gone", ""},
	{"'read': 's', 'write': 's/${session}'", "s", "me"},
};

START_TEST(listing_has_what_the_policy_shows)
{
	_cleanup_strings_ struct strings names = {0};
	const struct listing *listing;

	make_view(rows[_i].policy);
	listing = list(rows[_i].directory, true);
	add_names(listing, 0, listing->count, &names);
	assert_names(&names, rows[_i].names);
	free_view();
}
END_TEST

START_TEST(reader_resumes_after_its_last_name_is_removed)
{
	_cleanup_strings_ struct strings names = {0};
	_cleanup_free_ char *last = NULL;
	const struct listing *listing;
	int64_t offset;

	make_view("'read': 'd'");
	listing = list("d", true);
	ck_assert_uint_eq(listing_seek(listing, LISTING_FIRST_OFFSET - 1), 0);
	add_names(listing, 0, (size_t)_i + 1, &names);
	offset = listing->entries[_i].offset;
	last = path_join("d", names.items[_i]);
	ck_assert_int_eq(rename(last, "moved"), 0);
	ck_assert_uint_eq(list("d", false)->count, 5);
	listing_drop(&view, NULL);
	listing = list("d", false);
	ck_assert_uint_eq(listing->count, 4);
	add_names(listing, listing_seek(listing, offset), listing->count, &names);
	assert_names(&names, ".env a b.md other sub");
	free_view();
}
END_TEST

void add_tests(TCase *tests)
{
	fixture_add_home(tests);
	add_table(tests, listing_has_what_the_policy_shows, rows);
	tcase_add_loop_test(tests, reader_resumes_after_its_last_name_is_removed, 0, 5);
}
