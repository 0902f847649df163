#include "wrap/arguments.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"

/* One of the two is set. */
struct operation {
	const struct planned *item;
	const struct step *step;
	size_t depth, order;
};

static size_t path_depth(const char *path)
{
	size_t depth = 0;

	for (; *path; path++)
		depth += *path == '/' && path[1];
	return depth;
}

/* Nothing covers anything else any more, so a directory only has to come before what is in it. */
static int compare_operations(const void *one, const void *other)
{
	const struct operation *a = one, *b = other;

	if (a->depth != b->depth)
		return a->depth < b->depth ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

static bool is_mounted(const struct planned *item)
{
	return item->provider == BY_BUBBLEWRAP || item->provider == BY_VIEW_MOUNT;
}

static bool is_superseded(const struct plan *plan, const struct step *step)
{
	/* Only the view has that directory. */
	if (text_equal(step->path, INFO_VIEW_MOUNT))
		return plan->items[0].view != 0;
	for (const struct planned *item = plan->items; item < plan->items + plan->count; item++)
		if (is_mounted(item) && item->mount->kind != MADE_DIRECTORY && item->mount->kind != MADE_MODE &&
		    text_equal(item->mount->path, step->path))
			return true;
	return false;
}

static void add_from_view(const char *option, const char *view, const char *in_view, const char *path,
			  struct strings *out)
{
	strings_add(out, option);
	strings_push(out, xasprintf("%s%s", view, in_view));
	strings_add(out, path);
}

static bool is_plain_bind(const struct mount *mount)
{
	return mount->source && (mount->argument->fd < 0 || mount->is_implied);
}

static void add_native(const struct planned *item, struct strings *out)
{
	const struct mount *mount = item->mount;
	const struct argument *argument = mount->argument;
	bool devices = argument->option->devices && (!mount->is_implied || mount->type == FILE_DIRECTORY);

	if (is_plain_bind(mount)) {
		strings_add(out,
			    devices            ? "--dev-bind"
			    : mount->read_only ? "--ro-bind"
					       : "--bind",
			    mount->source, mount->path);
	} else if (mount->kind == MOUNT_TMPFS && argument->option->kind == OPTION_DIRECTORY) {
		strings_add(out, "--perms", argument->perms ? argument->perms : "0755", "--tmpfs", mount->path);
	} else if (mount->kind == MADE_FILE && item->in_made_up_directory) {
		strings_add(out, "--perms", argument->perms ? argument->perms : "0666",
			    mount->read_only ? "--ro-bind-data" : "--bind-data", argument->values[0], mount->path);
	} else {
		argument_to_words(argument, mount->path, out);
	}
}

static void add_item(const struct planned *item, const struct strings *views, struct strings *out)
{
	const struct mount *mount = item->mount;

	if (item->provider == BY_BUBBLEWRAP)
		add_native(item, out);
	else if (item->view == 0)
		add_from_view("--bind", views->items[0], mount->path, mount->path, out);
	else
		add_from_view(mount->read_only ? "--ro-bind" : "--bind", views->items[item->view], mount->source,
			      mount->path, out);
}

static bool needs_remount(const struct planned *item)
{
	const struct mount *mount = item->mount;

	if (item->provider != BY_BUBBLEWRAP || !mount_covers_anything(mount) || !mount->read_only)
		return false;
	return is_plain_bind(mount) ? mount->argument->option->devices : !mount->argument->option->read_only;
}

void arguments_for_mounts(const struct plan *plan, const struct layout *layout, const struct strings *views,
			  struct strings *out)
{
	_cleanup_free_ struct operation *operations = xcalloc(plan->count + layout->count, sizeof(*operations));
	size_t count = 0;

	for (const struct planned *item = plan->items; item < plan->items + plan->count; item++)
		if (is_mounted(item))
			operations[count++] = (struct operation){item, NULL, path_depth(item->mount->path)};
	for (size_t i = 0; i < layout->count; i++)
		if (!is_superseded(plan, &layout->steps[i]))
			operations[count++] =
				(struct operation){NULL, &layout->steps[i], path_depth(layout->steps[i].path)};
	for (size_t i = 0; i < count; i++)
		operations[i].order = i;
	qsort(operations, count, sizeof(*operations), compare_operations);

	strings_add(out, "--bind", views->items[0], "/");
	for (size_t i = 0; i < count; i++) {
		if (operations[i].item)
			add_item(operations[i].item, views, out);
		else
			step_to_bwrap(layout, operations[i].step, out);
	}
	for (size_t i = 0; i < plan->closed.count; i++)
		add_from_view("--ro-bind", views->items[0], plan->closed.items[i], plan->closed.items[i], out);
	/* Last, because bubblewrap makes mount points in them. */
	for (const struct planned *item = plan->items; item < plan->items + plan->count; item++)
		if (needs_remount(item))
			strings_add(out, "--remount-ro", item->mount->path);
}

bool arguments_pass_fd(const struct plan *plan, const struct argument *argument)
{
	for (const struct planned *item = plan->items; item < plan->items + plan->count; item++)
		if (item->mount->argument == argument && item->provider == BY_BUBBLEWRAP && !item->mount->is_implied)
			return true;
	return false;
}
