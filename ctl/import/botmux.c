/* botmux ranks its rules as we do, but its paths are literal, and it has rules of its own. */
#include "import/botmux.h"

#include "base/json.h"
#include "base/text.h"
#include "import/import.h"
#include "import/settings.h"

#define LEGACY_KEYS "sandboxHidePaths readDenyExtraPaths sandboxReadonlyPaths"

struct job {
	const json_t *bot;
	enum tier tier;
	bool throwaway; /* "sandbox": "scratch" */
};

static const char *objection(const struct draft *draft, const struct entry *entry, const struct job *job)
{
	const struct draft_rule *rule;

	if (entry->relative)
		return "it starts with neither / nor ~/";
	if (botmux_withholds(draft, job->bot, entry->spot.path))
		return "botmux keeps its own data and credentials from a bot";
	rule = draft_rule_at(draft, entry->spot.path);
	if (rule && rule->tier == TIER_DENY && (rule->firm || text_equal(rule->spot.path, entry->spot.path)))
		return "it is also denied";
	return NULL;
}

static void take(struct draft *draft, const struct entry *entry, void *data)
{
	const struct job *job = data;
	const char *why = job->tier == TIER_DENY ? NULL : objection(draft, entry, job);
	bool demoted = job->throwaway && job->tier == TIER_WRITE;

	if (why) {
		draft_note(draft, "left out", "%s: %s: %s", entry->key, entry->text, why);
		return;
	}
	/* botmux follows every link. A policy follows none inside a write grant, so the target is named too. */
	if (job->tier == TIER_READ)
		draft_protect(draft, &entry->spot);
	draft_add(draft, demoted ? TIER_READ : job->tier, &entry->spot, job->throwaway && job->tier == TIER_DENY);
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

static int read_list(struct draft *draft, const json_t *object, const char *key, enum tier tier, struct job *job)
{
	job->tier = tier;
	return settings_each(draft, json_object_get(object, key), key,
			     &(struct list_reading){pattern_escape, tier == TIER_DENY ? "/**" : "/", take, job});
}

static int read_paths(struct draft *draft, json_t *bot, struct job *job)
{
	json_t *paths = json_object_get(bot, "sandboxPaths");

	if (job->throwaway && read_list(draft, bot, "scratchDenyPaths", TIER_DENY, job) < 0)
		return -1;
	if (!paths) {
		if (read_list(draft, bot, "sandboxHidePaths", TIER_DENY, job) < 0 ||
		    read_list(draft, bot, "readDenyExtraPaths", TIER_DENY, job) < 0)
			return -1;
		return read_list(draft, bot, "sandboxReadonlyPaths", TIER_READ, job);
	}
	settings_note_others(draft, paths, "readOnly readWrite deny",
			     "sandboxPaths has only readOnly, readWrite and deny");
	if (read_list(draft, paths, "deny", TIER_DENY, job) < 0 ||
	    read_list(draft, paths, "readWrite", TIER_WRITE, job) < 0)
		return -1;
	return read_list(draft, paths, "readOnly", TIER_READ, job);
}

static const char *why_unused(const json_t *bot, const char *key)
{
	if (text_is_listed(LEGACY_KEYS, key))
		return json_object_get(bot, "sandboxPaths") ? "botmux ignores it beside sandboxPaths" : NULL;
	if (text_is_listed("workingDir workingDirs defaultWorkingDir", key))
		return "botmux lets a session write in its working directory; add it to readWrite and import again";
	if (text_equal(key, "sandboxNetworkPolicy"))
		return "isoview filters no traffic, so there is no network";
	if (text_equal(key, "env"))
		return "its values may be secrets; name the variables in \"env\"";
	if (text_is_listed("sandbox sandboxPaths sandboxNetwork scratchDenyPaths", key))
		return NULL;
	return !strncasecmp(key, "sandbox", 7) || text_after(key, "scratch") ? "isoview has no such setting" : NULL;
}

static void note_the_rest(struct draft *draft, json_t *bot)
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
	struct job job = {.bot = bot, .throwaway = text_equal(json_get_string(bot, "sandbox"), "scratch")};

	if (!bot || check_mode(draft, json_object_get(bot, "sandbox")) < 0 ||
	    settings_expect(draft, bot, "sandboxPaths", JSON_OBJECT) < 0 ||
	    settings_expect(draft, bot, "sandboxNetwork", JSON_TRUE) < 0 ||
	    settings_expect(draft, bot, "apiOnly", JSON_TRUE) < 0 || read_paths(draft, bot, &job) < 0)
		return -1;
	draft->network =
		!json_is_false(json_object_get(bot, "sandboxNetwork")) && !json_object_get(bot, "sandboxNetworkPolicy");
	botmux_restrict(draft, request->file);
	note_the_rest(draft, bot);
	return 0;
}
