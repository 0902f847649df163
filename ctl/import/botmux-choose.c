/* bots.json holds several bots, and a policy is one bot's: merged, each would get the others' paths. */
#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "import/botmux.h"

static bool has_sandbox_settings(json_t *bot)
{
	const char *key;
	json_t *value;

	json_object_foreach (bot, key, value)
		if ((text_after(key, "sandbox") || text_is_listed("readIsolation readDenyExtraPaths", key)) &&
		    !json_is_false(value) && !text_equal(json_string_value(value), "off"))
			return true;
	return false;
}

static char *label_of(const json_t *bot, size_t index)
{
	const char *name = json_get_string(bot, "name"), *app = json_get_string(bot, "larkAppId");

	return name || app ? xasprintf("%zu (%.100s)", index + 1, name ? name : app) : xasprintf("%zu", index + 1);
}

static bool bot_matches(const json_t *bot, size_t index, const char *wanted)
{
	_cleanup_free_ char *position = xasprintf("%zu", index + 1);

	return text_equal(wanted, json_get_string(bot, "name")) ||
	       text_equal(wanted, json_get_string(bot, "larkAppId")) || text_equal(wanted, position);
}

static void fail_listing_bots(struct draft *draft, const json_t *bots, const char *wanted, size_t matches)
{
	_cleanup_buffer_ struct buffer labels = {0};
	const json_t *bot;
	size_t i;

	json_array_foreach (bots, i, bot) {
		_cleanup_free_ char *label = label_of(bot, i);

		buffer_printf(&labels, "%s%s", i ? ", " : "", label);
	}
	if (wanted)
		error_set(draft->err, ERR_IMPORT_BOT_NEEDED, "%zu bots are called \"%s\"; it holds %s", matches, wanted,
			  buffer_text(&labels));
	else
		error_set(draft->err, ERR_IMPORT_BOT_NEEDED, "it holds several bots: %s", buffer_text(&labels));
}

static bool is_list_of_bots(const json_t *bots)
{
	const json_t *bot;
	size_t i;

	json_array_foreach (bots, i, bot)
		if (!json_is_object(bot))
			return false;
	return json_array_size(bots) > 0;
}

json_t *botmux_choose(struct draft *draft, json_t *settings, const char *wanted)
{
	bool is_single_bot = json_object_get(settings, "larkAppId") || has_sandbox_settings(settings);
	_cleanup_json_ json_t *bots = is_single_bot ? json_pack("[O]", settings) : json_incref(settings);
	_cleanup_free_ char *label = NULL;
	size_t i, chosen = 0, matches = 0;
	json_t *bot;

	if (!is_list_of_bots(bots)) {
		error_set(draft->err, ERR_IMPORT_INVALID, "it is neither a list of bots, as bots.json is, nor one bot");
		return NULL;
	}
	json_array_foreach (bots, i, bot) {
		if (wanted ? bot_matches(bot, i, wanted) : json_array_size(bots) == 1 || has_sandbox_settings(bot)) {
			chosen = i;
			matches++;
		}
	}
	if (matches != 1) {
		fail_listing_bots(draft, bots, wanted, matches);
		return NULL;
	}
	bot = json_array_get(bots, chosen);
	label = label_of(bot, chosen);
	if (!wanted && json_array_size(bots) > 1)
		draft_note(draft, "note", "this is bot %s, the only one with sandbox settings", label);
	return bot;
}
