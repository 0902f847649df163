#include "access/tree.h"

#include <search.h>

#include "base/alloc.h"
#include "base/case.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/pattern.h"

struct tree *tree_new(const char *session)
{
	struct tree *tree = xcalloc(1, sizeof(*tree));

	*tree = (struct tree){.root = {.name = "", .literal = true, .host = HOST_DIRECTORY},
			      .session = session,
			      .folded_session = case_fold(session)};
	return tree;
}

static void free_nothing(_unused_ void *position)
{
}

static void clear_position(struct position *position)
{
	struct position *lists[] = {position->names, position->patterns, position->any_depth};

	tdestroy(position->index, free_nothing);
	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		for (struct position *child = lists[i], *next; child; child = next) {
			next = child->sibling;
			clear_position(child);
			free(child);
		}
	}
	tdestroy(position->folded_index, free_nothing);
	free(position->folded_name);
	free(position->rules);
	free(position->aliases);
	free(position->digest);
	free(position->link_target);
}

void tree_free(struct tree *tree)
{
	clear_position(&tree->root);
	for (struct rule *rule = tree->rules, *next; rule; rule = next) {
		next = rule->next;
		free(rule->link_target);
		free(rule);
	}
	free(tree->folded_session);
	free(tree);
}

struct rule *tree_new_rule(struct tree *tree, const struct rule *model, const char *pattern)
{
	size_t size = strlen(pattern) + 1;
	struct rule *rule = xcalloc(1, sizeof(*rule) + size);

	*rule = *model;
	rule->pattern = memcpy(rule + 1, pattern, size);
	rule->next = tree->rules;
	tree->rules = rule;
	return rule;
}

/* The index holds pointers to keys. A position's first member is its key, so it can stand in for one. */
static int compare_keys(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

struct position *position_find(const struct position *parent, const char *name)
{
	struct position **found = tfind(&name, &parent->index, compare_keys);

	return found ? *found : NULL;
}

static struct position *add_child(struct position *parent, const char *key, struct position **list)
{
	struct position *child = position_find(parent, key);
	size_t size = strlen(key) + 1;

	if (child)
		return child;
	child = xcalloc(1, sizeof(*child) + size);
	child->name = memcpy(child + 1, key, size);
	child->parent = parent;
	child->depth = parent->depth + 1;
	child->literal = parent->literal && list == &parent->names;
	child->carve_out = parent->carve_out;
	child->sibling = *list;
	*list = child;
	if (!tsearch(child, &parent->index, compare_keys))
		alloc_fail();
	return child;
}

struct position *position_child(struct position *parent, const char *name)
{
	return add_child(parent, name, &parent->names);
}

struct position *position_at_path(struct position *start, const char *path)
{
	_cleanup_free_ char *copy = xstrdup(path);

	component_foreach (name, copy)
		start = position_child(start, name);
	return start;
}

static struct position *pattern_child(struct position *parent, const char *pattern, bool carve_out)
{
	_cleanup_free_ char *key = xasprintf("/%c%s", carve_out ? 'c' : 'g', pattern);
	struct position *child =
		add_child(parent, key, strcmp(pattern, "**") != 0 ? &parent->patterns : &parent->any_depth);

	child->carve_out = carve_out;
	child->suffix = pattern_literal_end(child->name + PATTERN_KEY_PREFIX);
	child->suffix_length = (unsigned)strlen(child->suffix);
	return child;
}

struct position *position_at_pattern(struct position *start, const char *pattern, bool carve_out)
{
	_cleanup_free_ char *copy = xstrdup(pattern);

	component_foreach (component, copy) {
		_cleanup_free_ char *name = pattern_has_wildcard(component) ? NULL : pattern_unescape(component);

		start = name ? position_child(start, name) : pattern_child(start, component, carve_out);
	}
	return start;
}

static int compare_folded(const void *a, const void *b)
{
	return strcmp(((const struct position *)a)->folded_name, ((const struct position *)b)->folded_name);
}

void position_set_folded_name(struct position *position, char *folded)
{
	struct position **first;

	position->folded_name = folded;
	position->parent->has_folded_child = position->parent->has_folded_child || folded;
	if (!folded || *position->name == '/')
		return;
	first = tsearch(position, &position->parent->folded_index, compare_folded);
	if (!first)
		alloc_fail();
	(*first)->shares_folded_name = *first != position;
}

const struct position *position_find_folded(const struct position *parent, const char *folded)
{
	union {
		const char *given;
		char *name;
	} key = {folded};
	struct position **found = parent->folded_index ? tfind(&(struct position){.folded_name = key.name},
							       &parent->folded_index, compare_folded)
						       : NULL;

	return found ? *found : NULL;
}

void position_add_rule(struct position *position, const struct rule *rule)
{
	position->rules = array_grow(position->rules, position->rule_count, sizeof(const struct rule *));
	position->rules[position->rule_count++] = rule;
}
