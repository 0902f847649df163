/* The input is a command line of bubblewrap. It is translated for a made-up machine. Its length picks the policy. */
#include "../unit/made-up-host.h"
#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "target.h"

#define STATE "/box/own/state.db"
#define KEY "/box/work/key"

static const struct {
	const char *text, *denied;
} policies[] = {
	{"{\"version\": 1}"},
	{"{\"version\": 1, \"deny\": \"**/key\"}", KEY},
	{"{\"version\": 1, \"deny\": \"/box/work\", \"existence\": \"hidden\"}", KEY},
};

static bool is_bound(const struct made_up_call *call, const char *path, bool for_writing)
{
	const struct mounts *mounts = &call->translation.mounts;

	for (const struct mount *at = mounts->items; at < mounts->items + mounts->count; at++)
		if (at->source && path_covers(at->source, path) && (!for_writing || !at->argument->option->read_only))
			return true;
	return false;
}

static void check_view(const struct made_up_call *call, const json_t *view, const char *denied)
{
	_cleanup_rules_ struct rules *rules =
		made_up_rules(json_object_get(view, "policy"), json_object_get(view, "mount_points"));

	for (const struct made_up_file *file = made_up_files; file->path; file++) {
		struct decision decision;

		decide_path(rules->tree, file->path, &decision);
		if (!decision_may_read(&decision) || decision_is_private(&decision) ||
		    rule_is_from_command_line(decision.rule))
			continue;
		REQUIRE(is_bound(call, file->path, decision.access == ACCESS_WRITE));
		REQUIRE(!text_equal(file->path, STATE) && !text_equal(file->path, denied));
	}
}

/* A bind that is left to bubblewrap shows the file, unless something is mounted over it. */
static void check_native(const struct translation *translation, const char *path)
{
	const struct plan *plan = &translation->plan;

	for (const struct planned *item = plan->items; item < plan->items + plan->count; item++) {
		const struct mount *mount = item->mount;

		if (item->provider != BY_BUBBLEWRAP || !mount->source || !path_covers(mount->source, path))
			continue;
		REQUIRE(text_equal(path, STATE) && mount_is_at_itself(mount));
		REQUIRE(plan->closed.count || mounts_find(&translation->mounts, plan->count, path) != mount);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_free_ char *line = xstrndup((const char *)data, size);
	_cleanup_made_up_call_ struct made_up_call call = {0};
	_cleanup_error_ struct error err = {0};
	size_t chosen = size % COUNT_OF(policies), i;
	const json_t *view;

	if (made_up_translate(line, policies[chosen].text, &call, &err) < 0) {
		target_check_error(&err);
		return 0;
	}
	json_array_foreach (call.translation.views, i, view)
		check_view(&call, view, policies[chosen].denied);
	check_native(&call.translation, STATE);
	if (policies[chosen].denied)
		check_native(&call.translation, policies[chosen].denied);
	return 0;
}
