#include "wrap/translate.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/network.h"

/* The command line alone decides these. */
#define IGNORED_KEYS "base env network"
#define KEPT_KEYS "version manifest skills session_db read write repository deny absent private existence bind scratch"

static int refuse_key(const char *key, struct error *err)
{
	error_set(err, ERR_WRAP_UNSUPPORTED, "a policy with \"%s\" cannot be used in place of bubblewrap", key);
	error_detail(err, "key", json_string(key));
	return error_hint(err, "remove that key, or use isoctl run");
}

int translate_check_policy(const json_t *policy, struct error *err)
{
	const char *key;
	json_t *value;

	/* Ignored, it would leave the command line's network, which may be the host's. */
	if (policy_forwards(policy))
		return refuse_key("network.forward", err);
	json_object_foreach ((json_t *)policy, key, value)
		if (!text_is_listed(KEPT_KEYS " " IGNORED_KEYS, key))
			return refuse_key(key, err);
	return 0;
}

json_t *translate_policy(const json_t *given)
{
	/* The base profile would grant what the command line does not. */
	json_t *policy = json_pack("{s:s}", "base", "none"), *value;
	const char *key;

	json_object_foreach ((json_t *)given, key, value)
		if (text_is_listed(KEPT_KEYS, key))
			json_object_set_new(policy, key, json_deep_copy(value));
	return policy;
}

static json_t *literal(const char *path)
{
	_cleanup_free_ char *pattern = pattern_escape(path);

	return json_text(pattern);
}

json_t *translate_writable(const struct command_line *line, const struct machine *machine)
{
	json_t *patterns = json_array();

	for (size_t i = 0; i < line->count; i++) {
		const struct argument *argument = &line->arguments[i];
		_cleanup_free_ char *source = NULL;

		if (argument->option->kind == OPTION_BIND && !argument->option->read_only)
			bind_find_source(argument, machine, &source);
		else if (argument->option->kind == OPTION_OVERLAY && argument->option->value_count > 1)
			machine->resolve(argument->values[0], &source);
		if (source)
			json_array_append_new(patterns, literal(source));
	}
	return patterns;
}

static void add_entry(json_t *view, const char *key, json_t *entry)
{
	json_t *policy = json_object_get(view, "policy");

	if (!json_object_get(policy, key))
		json_object_set_new(policy, key, json_array());
	json_array_append_new(json_object_get(policy, key), entry);
}

/* The kinds are those of rules/mount-points.c. */
static void add_mount_point(json_t *view, const char *path, const char *kind, const char *target)
{
	json_array_append_new(json_object_get(view, "mount_points"),
			      json_pack("{s:s, s:s, s:s*}", "path", path, "kind", kind, "target", target));
}

static bool takes_new_names(const struct mount *tmpfs)
{
	/* They are kept in the state directory, where --size would not hold. */
	return !tmpfs->read_only && !(tmpfs->argument && tmpfs->argument->size);
}

/* NULL if the view needs to know of no mount there. `is_granted` is whether that view has a grant for it. */
static const char *mount_point_kind(const struct planned *item, bool is_granted)
{
	const struct mount *mount = item->mount;

	if (item->provider == BY_NOTHING || mount->kind == MADE_MODE ||
	    (!mount_covers_anything(mount) && !item->in_made_up_directory))
		return NULL;
	if (mount->kind == MADE_LINK)
		return "link";
	if (mount->kind == MADE_DIRECTORY || (mount->kind == MOUNT_MASK && item->provider == BY_VIEW_MOUNT))
		return "way";
	if (is_granted || item->provider == BY_VIEW)
		return NULL;
	if (mount->kind == MOUNT_TMPFS)
		return takes_new_names(mount) ? "tmpfs" : "read_only_tmpfs";
	return mount->type == FILE_DIRECTORY ? "directory" : "file";
}

static void add_item(json_t *views, const struct planned *item)
{
	const struct mount *mount = item->mount;
	const char *target = mount->kind == MADE_LINK ? mount->argument->values[0] : NULL;
	bool at_itself = mount_is_grant(mount) && mount_is_at_itself(mount);
	_cleanup_free_ char *in_view = planned_view_path(item);

	/* Outside a bind the host may have a link at that path, which a policy's rule would follow. */
	if (item->mask_key && !item->bind)
		add_mount_point(json_array_get(views, 0), mount->path, item->mask_key, NULL);
	else if (item->mask_key)
		add_entry(json_array_get(views, (size_t)item->view), item->mask_key,
			  literal(item->view ? in_view : mount->path));
	if (at_itself ? !mount->is_implied : mount_is_grant(mount) && item->view > 0)
		add_entry(json_array_get(views, at_itself ? 0 : (size_t)item->view),
			  mount->read_only ? "read" : "write", literal(mount->source));
	if (at_itself && !mount->is_implied && !mount->read_only)
		add_mount_point(json_array_get(views, 0), mount->path, "bound", NULL);
	if (item->is_known_to_root && mount_point_kind(item, at_itself))
		add_mount_point(json_array_get(views, 0), mount->path, mount_point_kind(item, at_itself), target);
	if (item->parent_view > 0 && mount_point_kind(item, false))
		add_mount_point(json_array_get(views, (size_t)item->parent_view), in_view,
				mount_point_kind(item, false), target);
}

/* Where the view serves a part of what was to be a writable tmpfs, new names are private. */
static void add_new_names(json_t *view, const struct plan *plan)
{
	const struct mount *root = plan->items[0].mount;
	bool everywhere = root->kind != MOUNT_TMPFS || takes_new_names(root);

	for (const struct planned *item = plan->items; item < plan->items + plan->count; item++) {
		_cleanup_free_ char *directory = pattern_escape(everywhere ? "/" : item->mount->path);
		_cleanup_free_ char *pattern = path_join(directory, "*");

		if (item->mount->kind == MOUNT_TMPFS && item->is_known_to_root && takes_new_names(item->mount))
			add_entry(view, "private", json_pack("{s:s, s:b}", "path", pattern, "only_new", true));
	}
}

static int check_text(const struct planned *item, struct error *err)
{
	const struct mount *mount = item->mount;
	const char *texts[] = {mount->path, mount_is_grant(mount) ? mount->source : NULL,
			       mount->kind == MADE_LINK ? mount->argument->values[0] : NULL};

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		if (texts[i] && !text_is_utf8(texts[i]))
			return argument_refuse(mount->argument, err, "a policy cannot name a path that is not UTF-8");
	return 0;
}

static int make_canonical(json_t *view, struct error *err)
{
	json_t *policy;

	if (policy_complete(json_object_get(view, "policy"), &policy, err) < 0) {
		err->code = ERR_WRAP_UNSUPPORTED;
		return error_prefix(err, "the command line has a path that a policy cannot name");
	}
	json_object_set_new(view, "policy", policy);
	return 0;
}

int translate(const struct command_line *line, const struct machine *machine, const json_t *given,
	      const struct rules *rules, struct translation *ret, struct error *err)
{
	const struct plan *plan = &ret->plan;
	json_t *view;
	size_t i;

	*ret = (struct translation){.views = json_array()};
	if (mounts_build(line, machine, rules->tree, &ret->mounts, err) < 0 ||
	    plan_make(&ret->mounts, machine, rules, policy_has_base(given, "native"), &ret->plan, err) < 0)
		return -1;
	for (int k = 0; k < plan->view_count; k++)
		json_array_append_new(ret->views,
				      json_pack("{s:o, s:[]}", "policy", translate_policy(given), "mount_points"));
	for (i = 0; i < plan->count; i++) {
		if (check_text(&plan->items[i], err) < 0)
			return -1;
		add_item(ret->views, &plan->items[i]);
	}
	view = json_array_get(ret->views, 0);
	for (i = 0; i < plan->closed.count; i++)
		add_mount_point(view, plan->closed.items[i], "way", NULL);
	if (policy_shows_existence(given))
		add_new_names(view, plan);
	json_array_foreach (ret->views, i, view)
		if (make_canonical(view, err) < 0)
			return -1;
	return 0;
}

void translation_clear(struct translation *translation)
{
	plan_clear(&translation->plan);
	mounts_clear(&translation->mounts);
	json_decref(TAKE(translation->views));
}
