/* The node table: names, ids, and what a new worker rebuilds from the shared memory alone. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "nodes/nodes.h"
#include "runner.h"

static struct nodes nodes;
static struct node *root;

static void make_table(void)
{
	struct shared *shared = shared_new();

	ck_assert_ptr_nonnull(shared);
	nodes_attach(&nodes, shared);
	root = node_at(&nodes, ROOT_NODE);
}

static void free_table(void)
{
	struct shared *shared = nodes.shared;

	nodes_clear(&nodes);
	close(shared->shared_fd);
	munmap(shared, sizeof(*shared));
}

static void replace_worker(void)
{
	struct shared *shared = nodes.shared;

	nodes_clear(&nodes);
	nodes_attach(&nodes, shared);
}

static struct node *add(struct node *parent, const char *name, uint16_t type)
{
	return node_add(&nodes, parent, name, &(struct node){.type = type});
}

static size_t count_children(const struct node *parent)
{
	size_t count = 0;

	node_foreach_child (child, &nodes, parent)
		count++;
	return count;
}

static const struct {
	size_t length;
	bool fits;
} names[] = {{1, true}, {SHORT_NAME_SIZE - 1, true}, {SHORT_NAME_SIZE, true}, {NAME_MAX, true}, {NAME_MAX + 1, false}};

START_TEST(name_is_kept_whole)
{
	char name[NAME_MAX + 2] = {0};
	struct node *node = add(root, memset(name, 'n', names[_i].length), S_IFREG);

	ck_assert_int_eq(node != NULL, names[_i].fits);
	replace_worker();
	ck_assert_ptr_eq(node_find(&nodes, root, name), node);
	if (node)
		ck_assert_str_eq(node_name(&nodes, node), name);
}
END_TEST

START_TEST(id_of_an_earlier_life_finds_nothing)
{
	struct node *first = add(root, "a", S_IFREG);
	uint64_t id = node_id(&nodes, first);

	ck_assert_ptr_eq(node_get(&nodes, id), first);
	node_remove(&nodes, first);
	ck_assert_ptr_null(node_get(&nodes, id));
	ck_assert_ptr_eq(add(root, "a", S_IFREG), first);
	ck_assert_ptr_null(node_get(&nodes, id));
	ck_assert_ptr_null(node_get(&nodes, 0));
	ck_assert_ptr_null(node_get(&nodes, NODE_LIMIT));
}
END_TEST

START_TEST(detached_node_keeps_its_path_and_frees_its_name)
{
	struct node *old = add(root, "a", S_IFREG), *new;

	node_detach(&nodes, old);
	ck_assert_ptr_null(node_find(&nodes, root, "a"));
	new = add(root, "a", S_IFREG);
	replace_worker();
	ck_assert_ptr_eq(node_find(&nodes, root, "a"), new);
	ck_assert_ptr_eq(node_parent(&nodes, old), root);
	ck_assert_str_eq(node_name(&nodes, old), "a");
	ck_assert_uint_eq(count_children(root), 2);
}
END_TEST

START_TEST(moved_directory_takes_its_children_along)
{
	struct node *from = add(root, "from", S_IFDIR), *to = add(root, "to", S_IFDIR);
	struct node *directory = add(from, "d", S_IFDIR), *file = add(directory, "f", S_IFREG);

	node_move(&nodes, directory, to, "e");
	ck_assert_ptr_null(node_find(&nodes, from, "d"));
	ck_assert_uint_eq(count_children(from), 0);
	ck_assert_ptr_eq(node_find(&nodes, to, "e"), directory);
	ck_assert_ptr_eq(node_find(&nodes, directory, "f"), file);
}
END_TEST

START_TEST(new_worker_reuses_only_free_slots)
{
	struct node *all[1000];
	char name[16];

	for (unsigned i = 0; i < COUNT_OF(all); i++) {
		snprintf(name, sizeof(name), "old%u", i);
		all[i] = add(root, name, i % 4 ? S_IFREG : 0);
	}
	for (unsigned i = 1; i < COUNT_OF(all); i += 2)
		node_remove(&nodes, all[i]);
	replace_worker();
	ck_assert_uint_eq(nodes.live, 501);
	ck_assert_uint_eq(nodes.missing, 250);
	for (unsigned i = 0; i < 500; i++) {
		snprintf(name, sizeof(name), "new%u", i);
		ck_assert_ptr_nonnull(add(root, name, S_IFREG));
	}
	ck_assert_uint_eq(nodes.shared->node_count, ROOT_NODE + 1 + COUNT_OF(all));
	for (unsigned i = 0; i < COUNT_OF(all); i++) {
		snprintf(name, sizeof(name), "old%u", i);
		ck_assert_ptr_eq(node_find(&nodes, root, name), i % 2 ? NULL : all[i]);
	}
}
END_TEST

START_TEST(full_table_refuses_and_loses_nothing)
{
	struct node *last = NULL, *node;
	char name[SHORT_NAME_SIZE + 8];
	unsigned count = 0;

	for (;; last = node) {
		snprintf(name, sizeof(name), "%0*u", SHORT_NAME_SIZE, count++);
		if (!(node = add(root, name, S_IFREG)))
			break;
	}
	ck_assert_uint_eq(count, LONG_NAME_LIMIT);
	ck_assert_uint_eq(nodes_fill(&nodes), 100);
	node = add(root, "short", S_IFREG);
	node_move(&nodes, node, root, name);
	ck_assert(node->live && !node->attached);
	node_remove(&nodes, last);
	ck_assert_ptr_nonnull(add(root, name, S_IFREG));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, make_table, free_table);
	add_table(tests, name_is_kept_whole, names);
	tcase_add_test(tests, id_of_an_earlier_life_finds_nothing);
	tcase_add_test(tests, detached_node_keeps_its_path_and_frees_its_name);
	tcase_add_test(tests, moved_directory_takes_its_children_along);
	tcase_add_test(tests, new_worker_reuses_only_free_slots);
	tcase_add_test(tests, full_table_refuses_and_loses_nothing);
}
