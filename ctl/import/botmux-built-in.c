/* botmux's built-in restrictions. The deepest rule wins, so there they override a wide grant such as `~`. */
#include "base/alloc.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "import/botmux.h"
#include "import/built-in.h"

#define BOTMUX_HOME ".botmux"

static bool is_under(const struct draft *draft, const char *name, const char *path)
{
	_cleanup_location_ struct location location = location_from_path(draft->home, name);

	return path_covers(location.path, path);
}

static bool is_in_bot_directory(const struct draft *draft, const json_t *bot, const char *path)
{
	const char *app = json_get_string(bot, "larkAppId");
	_cleanup_location_ struct location bots = location_from_path(draft->home, BOTMUX_HOME "/bots");
	_cleanup_free_ char *own = app && *app ? path_join(bots.path, app) : NULL;

	return own && path_covers(own, path);
}

bool botmux_always_denies(const struct draft *draft, const json_t *bot, const char *path)
{
	if (!json_get_bool(bot, "apiOnly"))
		return is_under(draft, BOTMUX_HOME, path) && !is_under(draft, BOTMUX_HOME "/skills", path) &&
		       !is_in_bot_directory(draft, bot, path);
	built_in_foreach (name, list_botmux_api_only)
		if (is_under(draft, *name, path))
			return true;
	return false;
}

/* Returns whether the restriction was needed. At the very same path, the bot's own rule wins. */
static bool restrict_location(struct draft *draft, enum draft_access access, const struct location *location)
{
	const struct draft_rule *rule = draft_rule_at(draft, location->path);

	if (rule && text_equal(rule->location.path, location->path))
		return false;
	if (access == DRAFT_READ)
		return draft_make_read_only(draft, location);
	if (!rule || rule->access == DRAFT_DENY)
		return false;
	draft_add(draft, DRAFT_DENY, location, false);
	return true;
}

static size_t restrict_all(struct draft *draft, enum draft_access access, const char *const *names)
{
	size_t count = 0;

	built_in_foreach (name, names) {
		_cleanup_location_ struct location location =
			location_from_path(**name == '/' ? "/" : draft->home, *name);

		count += restrict_location(draft, access, &location);
	}
	return count;
}

void botmux_add_built_in_rules(struct draft *draft, const char *settings_file)
{
	_cleanup_free_ char *file = realpath(settings_file, NULL);
	size_t count = restrict_all(draft, DRAFT_DENY, list_botmux_denied);

	count += restrict_all(draft, DRAFT_READ, list_botmux_read_only);
	if (count)
		draft_note(draft, "note", "%zu of botmux's built-in restrictions lie inside the grants, and were added",
			   count);
	if (file) {
		_cleanup_location_ struct location location = location_from_path(file, "");

		if (restrict_location(draft, DRAFT_DENY, &location))
			draft_note(draft, "narrowed", "%s is denied, as such a file holds the bots' secrets", file);
	}
}
