#include "wrap/mounts.h"

#include <limits.h>

#include "access/decide.h"
#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/rules.h"

#define LINKS_FOLLOWED_LIMIT 40

struct builder {
	const struct machine *machine;
	const struct tree *policy;
	struct mounts *mounts;
	struct error *err;
};

bool path_is_kernels(const char *path)
{
	return path_covers("/proc", path) || path_covers("/sys", path) ||
	       (path_covers("/dev", path) && !path_covers("/dev/shm", path));
}

bool mount_covers_anything(const struct mount *mount)
{
	return mount->kind == MOUNT_BIND || mount->kind == MOUNT_TMPFS || mount->kind == MOUNT_OTHER ||
	       mount->kind == MOUNT_MASK;
}

bool mount_is_at_itself(const struct mount *mount)
{
	return mount->kind == MOUNT_BIND && text_equal(mount->source, mount->path);
}

static char *path_moved(const char *path, const char *from, const char *to)
{
	const char *rest = path + strlen(from);

	rest += *rest == '/';
	return *rest ? path_join(to, rest) : xstrdup(to);
}

char *mount_host_path(const struct mount *bind, const char *path)
{
	return path_moved(path, bind->path, bind->source);
}

const struct mount *mounts_find(const struct mounts *mounts, size_t count, const char *path)
{
	for (size_t i = count; i; i--)
		if (mount_covers_anything(&mounts->items[i - 1]) && path_covers(mounts->items[i - 1].path, path))
			return &mounts->items[i - 1];
	return NULL;
}

static void mount_clear(struct mount *mount)
{
	free(TAKE(mount->path));
	free(TAKE(mount->source));
}

void mounts_clear(struct mounts *mounts)
{
	for (size_t i = 0; i < mounts->count; i++)
		mount_clear(&mounts->items[i]);
	free(mounts->items);
	*mounts = (struct mounts){0};
}

static void insert(struct mounts *mounts, size_t at, struct mount mount)
{
	mounts->items = xrealloc(mounts->items, mounts->count + 1, sizeof(mount));
	memmove(mounts->items + at + 1, mounts->items + at, (mounts->count++ - at) * sizeof(mount));
	mounts->items[at] = mount;
}

static void remove_covered(struct mounts *mounts, const char *path)
{
	size_t kept = 0;

	for (size_t i = 0; i < mounts->count; i++) {
		if (path_covers(path, mounts->items[i].path))
			mount_clear(&mounts->items[i]);
		else
			mounts->items[kept++] = mounts->items[i];
	}
	mounts->count = kept;
}

/* What the sandbox has at `path` so far. `ret_target` is set for a link. */
static enum file_type look(const struct builder *builder, const char *path, char **ret_target)
{
	const struct mounts *mounts = builder->mounts;
	const struct mount *over = mounts_find(mounts, mounts->count, path);
	_cleanup_free_ char *on_host = NULL;

	for (const struct mount *at = over; at < mounts->items + mounts->count; at++) {
		if (at->kind == MADE_MODE || !path_covers(path, at->path))
			continue;
		if (!text_equal(path, at->path))
			return FILE_DIRECTORY;
		if (at->kind == MADE_LINK)
			*ret_target = xstrdup(at->argument->values[0]);
		return at->type;
	}
	on_host = over->source ? mount_host_path(over, path) : NULL;
	return on_host ? builder->machine->look(on_host, ret_target) : FILE_MISSING;
}

static char *policy_link(const struct builder *builder, const char *path)
{
	struct decision decision;

	if (mounts_find(builder->mounts, builder->mounts->count, path)->kind != MOUNT_TMPFS)
		return NULL;
	decide_path(builder->policy, path, &decision);
	return position_is_link_to_grant(decision.position) ? xstrdup(position_link_target(decision.position)) : NULL;
}

/* Which of its layers an overlay shows is not worked out here, so a link in any of them could lead anywhere. */
static bool may_be_link_in_overlay(const struct builder *builder, const char *path)
{
	const struct mount *over = mounts_find(builder->mounts, builder->mounts->count, path);
	const struct argument *overlay = over->argument;

	if (!overlay || overlay->option->kind != OPTION_OVERLAY || text_equal(path, over->path))
		return false;
	for (size_t i = 0; i < overlay->layers.count + (overlay->option->value_count > 1); i++) {
		_cleanup_free_ char *in_layer = path_moved(
			path, over->path, i < overlay->layers.count ? overlay->layers.items[i] : overlay->values[0]);

		if (builder->machine->look(in_layer, NULL) == FILE_LINK)
			return true;
	}
	return false;
}

/* As bubblewrap does from 0.12 on: a relative path starts at the root, and a link at the end is not followed. */
static int resolve_destination(const struct builder *builder, const struct argument *argument, char **ret_path)
{
	_cleanup_free_ char *copy = xstrdup(argument_destination(argument));
	_cleanup_free_ char *at = xstrdup("/");
	char *rest = copy;
	int links = 0;

	for (char *name; (name = path_next(&rest));) {
		_cleanup_free_ char *next = text_equal(name, "..") ? path_parent(at) : path_join(at, name);
		_cleanup_free_ char *target = NULL;
		bool follows = rest[strspn(rest, "/")] || argument->option->kind == OPTION_CHMOD ||
			       argument->option->kind == OPTION_REMOUNT;

		if (text_equal(name, "."))
			continue;
		if (strlen(next) >= PATH_MAX || may_be_link_in_overlay(builder, next))
			return argument_refuse(argument, builder->err,
					       "it is too long, or leads through a link in an overlay");
		if (follows && look(builder, next, &target) == FILE_MISSING)
			target = policy_link(builder, next);
		if (!target) {
			free(at);
			at = TAKE(next);
			continue;
		}
		if (++links > LINKS_FOLLOWED_LIMIT)
			return argument_refuse(argument, builder->err, "it leads through a loop of links");
		if (*target == '/')
			at[1] = '\0';
		rest = xasprintf("%s/%s", target, rest);
		free(copy);
		copy = rest;
	}
	*ret_path = TAKE(at);
	return 0;
}

int bind_find_source(const struct argument *bind, const struct machine *machine, char **ret_path)
{
	if (bind->fd < 0)
		return machine->resolve(bind->values[0], ret_path);
	*ret_path = machine->find_fd(bind->fd);
	return 0;
}

/* Returns 1 if the option does nothing. */
static int describe_bind(const struct builder *builder, struct mount *mount)
{
	const struct argument *argument = mount->argument;
	int r = bind_find_source(argument, builder->machine, &mount->source);

	if (r == -ENOENT && argument->option->optional)
		return 1;
	if (r < 0)
		return error_set_errno(builder->err, r == -ENOENT ? ERR_PATH_MISSING : ERR_IO_FAILED, r,
				       "cannot find the source of %s %s", argument->option->name, argument->values[0]);
	if (!mount->source)
		return argument_refuse(argument, builder->err, "no path leads to descriptor %d", argument->fd);
	mount->type = builder->machine->look(mount->source, NULL);
	mount->kind = path_is_kernels(mount->source) ? MOUNT_OTHER : MOUNT_BIND;
	return 0;
}

static int describe(const struct builder *builder, struct mount *mount)
{
	static const struct {
		enum mount_kind kind;
		enum file_type type;
	} made[] = {
		[OPTION_TMPFS] = {MOUNT_TMPFS, FILE_DIRECTORY},
		[OPTION_FILESYSTEM] = {MOUNT_OTHER, FILE_DIRECTORY},
		[OPTION_OVERLAY] = {MOUNT_OTHER, FILE_DIRECTORY},
		[OPTION_DATA] = {MOUNT_OTHER, FILE_REGULAR},
		[OPTION_DIRECTORY] = {MADE_DIRECTORY, FILE_DIRECTORY},
		[OPTION_FILE] = {MADE_FILE, FILE_REGULAR},
		[OPTION_LINK] = {MADE_LINK, FILE_LINK},
		[OPTION_CHMOD] = {MADE_MODE},
		[OPTION_REMOUNT] = {MADE_MODE},
	};
	const struct bwrap_option *option = mount->argument->option;

	mount->read_only = option->read_only;
	mount->kind = made[option->kind].kind;
	mount->type = made[option->kind].type;
	return option->kind == OPTION_BIND ? describe_bind(builder, mount) : 0;
}

/* Returns 1 if what the option would make is there already. */
static int check_destination(const struct builder *builder, const struct mount *mount)
{
	_cleanup_free_ char *target = NULL;
	enum file_type found = look(builder, mount->path, &target);

	if (path_covers(INFO_DIRECTORY, mount->path))
		return argument_refuse(mount->argument, builder->err, "that directory is isoview's own");
	if (found == FILE_MISSING || mount->kind == MADE_MODE)
		return 0;
	if (mount->kind == MADE_LINK)
		return text_equal(target, mount->argument->values[0])
			       ? 1
			       : argument_refuse(mount->argument, builder->err, "something else is there");
	if (mount->kind == MADE_DIRECTORY && (found == FILE_DIRECTORY || found == FILE_LINK))
		return 1;
	/* A session may have put it there, to lead a later mount to another place. */
	if (found == FILE_LINK)
		return argument_refuse(mount->argument, builder->err, "that is a symbolic link");
	if ((found == FILE_DIRECTORY) != (mount->type == FILE_DIRECTORY))
		return argument_refuse(mount->argument, builder->err, "that is %sa directory",
				       found == FILE_DIRECTORY ? "" : "not ");
	return 0;
}

static int remount(const struct builder *builder, const struct mount *request)
{
	struct mounts *mounts = builder->mounts;
	const struct mount *found = mounts_find(mounts, mounts->count, request->path);

	if (!text_equal(found->path, request->path))
		return argument_refuse(request->argument, builder->err, "the command line mounts nothing there");
	mounts->items[found - mounts->items].read_only = true;
	return 0;
}

static int apply(const struct builder *builder, const struct argument *argument)
{
	_cleanup_(mount_clear) struct mount mount = {.argument = argument};
	int r = describe(builder, &mount);

	if (r == 0)
		r = resolve_destination(builder, argument, &mount.path);
	if (r == 0)
		r = check_destination(builder, &mount);
	if (r != 0)
		return r;
	if (argument->option->kind == OPTION_REMOUNT)
		return remount(builder, &mount);
	if (mount_covers_anything(&mount))
		remove_covered(builder->mounts, mount.path);
	insert(builder->mounts, builder->mounts->count, mount);
	mount = (struct mount){0};
	return 0;
}

/* The root is always the view. So that the rest of a bound root need not be, each of its directories is a bind. */
static void split_root(const struct builder *builder)
{
	_cleanup_strings_ struct strings names = {0};
	struct mounts *mounts = builder->mounts;
	const struct mount root = mounts->items[0];

	builder->machine->list_root(&names);
	for (size_t i = names.count; i; i--) {
		_cleanup_free_ char *path = path_join("/", names.items[i - 1]);

		if (mounts_find(mounts, mounts->count, path) != mounts->items || text_equal(path, INFO_DIRECTORY) ||
		    !text_is_utf8(path) || builder->machine->look(path, NULL) != FILE_DIRECTORY)
			continue;
		/* A mount takes time, and is of no use where nothing is. In /tmp a socket may yet appear. */
		if (!text_equal(path, "/tmp") && !path_is_kernels(path) && builder->machine->is_empty(path))
			continue;
		insert(mounts, 1,
		       (struct mount){path_is_kernels(path) ? MOUNT_OTHER : MOUNT_BIND, root.argument, xstrdup(path),
				      xstrdup(path), FILE_DIRECTORY, root.read_only, true});
	}
}

/* A socket that was bound, and then covered by its own directory, has to work even if the view serves that. */
static void keep_socket(const struct builder *builder, const struct argument *argument)
{
	struct mounts *mounts = builder->mounts;
	_cleanup_free_ char *path = NULL;
	const struct mount *over;

	if (argument->option->kind != OPTION_BIND || bind_find_source(argument, builder->machine, &path) < 0 || !path)
		return;
	over = mounts_find(mounts, mounts->count, path);
	if (mount_is_at_itself(over) && over->type == FILE_DIRECTORY &&
	    builder->machine->look(path, NULL) == FILE_SOCKET)
		insert(mounts, mounts->count,
		       (struct mount){MOUNT_BIND, argument, xstrdup(path), xstrdup(path), FILE_SOCKET, over->read_only,
				      true});
}

int mounts_build(const struct command_line *line, const struct machine *machine, const struct tree *policy,
		 struct mounts *ret, struct error *err)
{
	const struct builder builder = {machine, policy, ret, err};

	*ret = (struct mounts){0};
	insert(ret, 0, (struct mount){MOUNT_TMPFS, .path = xstrdup("/"), .type = FILE_DIRECTORY});
	for (size_t i = 0; i < line->count; i++)
		if (argument_destination(&line->arguments[i]) && apply(&builder, &line->arguments[i]) < 0)
			return -1;
	if (mount_is_at_itself(ret->items))
		split_root(&builder);
	for (size_t i = 0; i < line->count; i++)
		keep_socket(&builder, &line->arguments[i]);
	return 0;
}
