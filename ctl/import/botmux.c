/* Imports one bot. botmux has isoview's precedence, but no wildcards, and it adds built-in rules. */
#include "import/botmux.h"

#include "base/json.h"
#include "base/text.h"
#include "import/import.h"
#include "import/settings.h"

#define LEGACY_KEYS "sandboxHidePaths readDenyExtraPaths sandboxReadonlyPaths"

struct botmux_import {
	const json_t *bot;
	enum draft_access access;
	bool scratch_mode; /* "sandbox": "scratch" */
};

/* Why a grant cannot be imported, or NULL if it can. */
static const char *why_not_granted(const struct draft *draft, const struct settings_entry *entry,
				   const struct botmux_import *import)
{
	const struct draft_rule *rule;

	if (entry->relative)
		return "it starts with neither / nor ~/";
	if (botmux_always_denies(draft, import->bot, entry->location.path))
		return "botmux keeps its own data and credentials from a bot";
	rule = draft_rule_at(draft, entry->location.path);
	if (rule && rule->access == DRAFT_DENY &&
	    (rule->final || text_equal(rule->location.path, entry->location.path)))
		return "it is also denied";
	return NULL;
}

static void import_entry(struct draft *draft, const struct settings_entry *entry, void *data)
{
	const struct botmux_import *import = data;
	const char *why = import->access == DRAFT_DENY ? NULL : why_not_granted(draft, entry, import);
	bool demoted = import->scratch_mode && import->access == DRAFT_WRITE;

	if (why) {
		draft_note(draft, "left out", "%s: %s: %s", entry->key, entry->text, why);
		return;
	}
	/* botmux follows every symlink. isoview follows none inside a write grant, so name the target too. */
	if (import->access == DRAFT_READ)
		draft_make_read_only(draft, &entry->location);
	draft_add(draft, demoted ? DRAFT_READ : import->access, &entry->location,
		  import->scratch_mode && import->access == DRAFT_DENY);
	if (demoted)
		draft_note(draft, "narrowed", "%s: %s: read-only, as no write of a scratch sandbox reaches the host",
			   entry->key, entry->text);
	if (entry->relative)
		draft_note(draft, "narrowed", "%s: %s: it is relative, so it is denied in every directory", entry->key,
			   entry->text);
	if (strpbrk(entry->text, "*?"))
		draft_note(draft, "note", "%s: %s: botmux has no wildcards, so this is one literal name", entry->key,
			   entry->text);
}

static int read_list(struct draft *draft, const json_t *object, const char *key, enum draft_access access,
		     struct botmux_import *import)
{
	import->access = access;
	return settings_each(draft, json_object_get(object, key), key,
			     &(struct list_reader){access == DRAFT_DENY ? "/**" : "/", import_entry, import});
}

static int read_paths(struct draft *draft, json_t *bot, struct botmux_import *import)
{
	json_t *paths = json_object_get(bot, "sandboxPaths");

	if (import->scratch_mode && read_list(draft, bot, "scratchDenyPaths", DRAFT_DENY, import) < 0)
		return -1;
	if (!paths) {
		if (read_list(draft, bot, "sandboxHidePaths", DRAFT_DENY, import) < 0 ||
		    read_list(draft, bot, "readDenyExtraPaths", DRAFT_DENY, import) < 0)
			return -1;
		return read_list(draft, bot, "sandboxReadonlyPaths", DRAFT_READ, import);
	}
	settings_note_unknown_keys(draft, paths, "readOnly readWrite deny",
				   "sandboxPaths has only readOnly, readWrite and deny");
	if (read_list(draft, paths, "deny", DRAFT_DENY, import) < 0 ||
	    read_list(draft, paths, "readWrite", DRAFT_WRITE, import) < 0)
		return -1;
	return read_list(draft, paths, "readOnly", DRAFT_READ, import);
}

static const char *why_unused(const json_t *bot, const char *key)
{
	if (text_is_listed(LEGACY_KEYS, key))
		return json_object_get(bot, "sandboxPaths") ? "botmux ignores it beside sandboxPaths" : NULL;
	if (text_is_listed("workingDir workingDirs defaultWorkingDir", key))
		return "botmux lets a session write in its working directory; add it to readWrite and import again";
	if (text_equal(key, "sandboxNetworkPolicy"))
		return DRAFT_NO_NETWORK;
	if (text_equal(key, "env"))
		return "its values may be secrets; name the variables in \"env\"";
	if (text_is_listed("sandbox sandboxPaths sandboxNetwork scratchDenyPaths", key))
		return NULL;
	return !strncasecmp(key, "sandbox", 7) || text_after(key, "scratch") ? "isoview has no such setting" : NULL;
}

static void note_unimported_settings(struct draft *draft, json_t *bot)
{
	const char *key;
	json_t *value;

	json_object_foreach (bot, key, value) {
		const char *why = why_unused(bot, key);

		if (why)
			draft_note(draft, "left out", "%s: %s", key, why);
	}
	draft_note(draft, "left out",
		   "what botmux grants by itself: the working directory, toolchains, the bot's and its CLI's data");
}

/* botmux refuses any other mode. A misspelled "scratch" would get write grants here. */
static int check_mode(struct draft *draft, const json_t *mode)
{
	if (!mode || json_is_null(mode) || json_is_boolean(mode) ||
	    (json_is_string(mode) && text_is_listed("off oncall scratch", json_string_value(mode))))
		return 0;
	return error_set(draft->err, ERR_IMPORT_INVALID,
			 "\"sandbox\" must be true, false, \"off\", \"oncall\" or \"scratch\"");
}

int import_botmux(struct draft *draft, json_t *settings, const struct import_request *request)
{
	json_t *bot = botmux_choose(draft, settings, request->bot);
	struct botmux_import import = {.bot = bot,
				       .scratch_mode = text_equal(json_get_string(bot, "sandbox"), "scratch")};

	if (!bot || check_mode(draft, json_object_get(bot, "sandbox")) < 0 ||
	    settings_check_type(draft, bot, "sandboxPaths", JSON_OBJECT) < 0 ||
	    settings_check_type(draft, bot, "sandboxNetwork", JSON_TRUE) < 0 ||
	    settings_check_type(draft, bot, "apiOnly", JSON_TRUE) < 0 || read_paths(draft, bot, &import) < 0)
		return -1;
	draft->network =
		!json_is_false(json_object_get(bot, "sandboxNetwork")) && !json_object_get(bot, "sandboxNetworkPolicy");
	botmux_add_built_in_rules(draft, request->file);
	note_unimported_settings(draft, bot);
	return 0;
}
