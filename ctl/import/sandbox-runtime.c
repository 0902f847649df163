/*
 * There, all is readable until denyRead says otherwise, and denyWrite beats allowWrite at any depth. Here the deepest
 * rule wins. So the lists are read from the strongest on, and a grant that would win only here is left out.
 */
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "import/glob.h"
#include "import/import.h"
#include "import/settings.h"

#define DEFAULT_SEARCH_DEPTH 3
#define SEARCH_DEPTH_LIMIT 10

/* What it never lets a command write. The last is lifted by allowGitConfig. */
static const char *const guarded_names[] = {".bash_profile", ".bashrc",    ".claude/agents", ".claude/commands",
					    ".git/hooks",    ".gitconfig", ".gitmodules",    ".idea",
					    ".mcp.json",     ".profile",   ".ripgreprc",     ".vscode",
					    ".zprofile",     ".zshrc",     ".git/config"};

struct job {
	struct spot directory, home;
	struct draft unwritable; /* denyWrite and the guarded names, as firm denies */
	size_t guarded_count, depth;
	bool saw_relative;
};

typedef void entry_taker(struct draft *draft, const struct entry *entry, void *job);

static void job_clear(struct job *job)
{
	spot_clear(&job->directory);
	spot_clear(&job->home);
	draft_clear(&job->unwritable);
}

static void add_restriction(struct draft *draft, struct draft *to, const struct entry *entry, struct job *job,
			    bool firm)
{
	job->saw_relative = job->saw_relative || entry->relative;
	draft_add(to, TIER_DENY, &entry->spot, firm);
	if (!glob_is_exact(entry->text))
		draft_note(draft, "narrowed", "%s: %s: isoview lacks this syntax, so it covers all of %s", entry->key,
			   entry->text, entry->spot.pattern);
}

static void deny_read(struct draft *draft, const struct entry *entry, void *job)
{
	add_restriction(draft, draft, entry, job, !glob_is_exact(entry->text));
}

static void deny_credential(struct draft *draft, const struct entry *entry, void *job)
{
	add_restriction(draft, draft, entry, job, true);
}

static void remember_unwritable(struct draft *draft, const struct entry *entry, void *job)
{
	add_restriction(draft, &((struct job *)job)->unwritable, entry, job, true);
}

/* A grant here opens a link's target, and there it does not. A home that is a link is the user's own doing. */
static bool goes_through_link(const struct job *job, const struct spot *spot)
{
	const char *rest =
		path_covers(job->home.pattern, spot->pattern) ? spot->pattern + strlen(job->home.pattern) : NULL;
	_cleanup_free_ char *expected = rest ? path_join(job->home.real, rest) : xstrdup(spot->pattern);

	return !text_equal(expected, spot->real);
}

static bool leave_out(struct draft *draft, const struct entry *entry, const char *why)
{
	draft_note(draft, "left out", "%s: %s: %s", entry->key, entry->text, why);
	return false;
}

static bool can_grant(struct draft *draft, const struct entry *entry, struct job *job, const char *if_pattern)
{
	job->saw_relative = job->saw_relative || entry->relative;
	if (!entry->spot.path || strpbrk(entry->text, "[]"))
		return leave_out(draft, entry, if_pattern);
	if (goes_through_link(job, &entry->spot))
		return leave_out(draft, entry, "it goes through a symbolic link; name the target instead");
	return true;
}

static void allow_read(struct draft *draft, const struct entry *entry, void *job)
{
	const struct draft_rule *rule;

	if (!can_grant(draft, entry, job, "a pattern cannot reopen what is denied; name each path"))
		return;
	rule = draft_rule_at(draft, entry->spot.path);
	if (!rule || rule->tier != TIER_DENY)
		return;
	if (rule->firm || text_equal(rule->spot.path, entry->spot.path))
		leave_out(draft, entry, "a denied pattern, a credential or a deny of the same path covers it");
	else
		draft_add(draft, TIER_READ, &entry->spot, false);
}

/* A read grant at or inside a new write grant would make that part read-only. */
static void absorb_reads(struct draft *draft, const char *root)
{
	for (size_t i = 0; i < draft->count; i++) {
		struct draft_rule *rule = &draft->rules[i];

		if (rule->tier != TIER_READ || !path_covers(root, rule->spot.path))
			continue;
		rule->tier = TIER_NONE;
		if (draft_tier_at(draft, rule->spot.path) == TIER_DENY)
			rule->tier = TIER_READ;
	}
}

static void allow_write(struct draft *draft, const struct entry *entry, void *data)
{
	struct job *job = data;

	if (!can_grant(draft, entry, job, "sandbox-runtime skips such a pattern on Linux"))
		return;
	if (draft_rule_at(&job->unwritable, entry->spot.path)) {
		leave_out(draft, entry, "denyWrite or a built-in protection covers it");
	} else if (draft_tier_at(draft, entry->spot.path) == TIER_DENY) {
		leave_out(draft, entry, "it may not be read, and a write grant includes reading; add it to allowRead");
	} else {
		draft_add(draft, TIER_WRITE, &entry->spot, false);
		absorb_reads(draft, entry->spot.path);
	}
}

static void deny_write(struct draft *draft, const struct entry *entry, _unused_ void *job)
{
	if (!strstr(entry->spot.pattern, "/**/")) {
		draft_protect(draft, &entry->spot);
	} else if (draft_may_write(draft, &entry->spot)) {
		draft_add(draft, TIER_DENY, &entry->spot, true);
		draft_note(draft, "narrowed", "%s: %s: a read grant cannot hold **, so reading is denied as well",
			   entry->key, entry->text);
	}
}

static void guard_names(struct draft *draft, const struct job *job, const char *root, size_t depth)
{
	char *level = xstrdup(root);

	while (depth--) {
		_cleanup_free_ char *directory = level;

		for (size_t i = 0; i < job->guarded_count; i++) {
			_cleanup_free_ char *pattern = path_join(directory, guarded_names[i]);
			_cleanup_spot_ struct spot spot = spot_from_pattern(pattern);

			draft_protect(draft, &spot);
		}
		level = path_join(directory, "*");
	}
	free(level);
}

/* It looks for these names beneath its working directory, which may be any of the write grants. */
static void guard_write_grants(struct draft *draft, const struct job *job)
{
	size_t before = draft->protected.count;

	for (size_t i = 0; i < draft->count; i++) {
		const struct spot *root = &draft->rules[i].spot;
		_cleanup_free_ char *parent = path_parent(root->real);
		struct stat st;

		if (draft->rules[i].tier != TIER_WRITE || (stat(root->path, &st) == 0 && !S_ISDIR(st.st_mode)))
			continue;
		guard_names(draft, job, root->real, job->depth);
		/* The grant may be .git or .claude itself. */
		guard_names(draft, job, parent, 1);
	}
	if (draft_may_write(draft, &job->directory))
		guard_names(draft, job, job->directory.real, job->depth);
	if (draft->protected.count > before)
		draft_note(draft, "note",
			   "its built-in protections (.git/hooks, .bashrc and others) are read grants, "
			   "%zu levels deep",
			   job->depth);
}

static int prepare(struct draft *draft, const json_t *settings, const char *directory, struct job *job)
{
	const json_t *files = json_object_get(settings, "filesystem");
	const json_t *depth = json_object_get(settings, "mandatoryDenySearchDepth");
	double levels = depth ? json_number_value(depth) : DEFAULT_SEARCH_DEPTH;

	if (!json_is_object(files))
		return error_set(draft->err, ERR_IMPORT_INVALID, "there is no \"filesystem\" object at the top level");
	if (levels < 1 || levels > SEARCH_DEPTH_LIMIT)
		return error_set(draft->err, ERR_IMPORT_INVALID, "\"mandatoryDenySearchDepth\" must be from 1 to 10");
	if (settings_expect(draft, files, "allowGitConfig", JSON_TRUE) < 0 ||
	    settings_expect(draft, settings, "credentials", JSON_OBJECT) < 0 ||
	    settings_expect(draft, json_object_get(settings, "credentials"), "files", JSON_ARRAY) < 0)
		return -1;
	job->directory = spot_from_path(directory, "");
	job->home = spot_from_path(draft->home, "");
	job->depth = (size_t)levels;
	job->guarded_count = COUNT_OF(guarded_names) - json_get_bool(files, "allowGitConfig");
	for (size_t i = 0; i < job->guarded_count; i++) {
		_cleanup_free_ char *pattern = path_join("/**", guarded_names[i]);
		_cleanup_spot_ struct spot anywhere = spot_from_pattern(pattern);

		draft_add(&job->unwritable, TIER_DENY, &anywhere, true);
	}
	return 0;
}

static int read_list(struct draft *draft, const json_t *list, const char *key, entry_taker *take, struct job *job)
{
	return settings_each(draft, list, key, &(struct list_reading){glob_translate, job->directory.real, take, job});
}

static int read_credentials(struct draft *draft, json_t *credentials, struct job *job)
{
	_cleanup_json_ json_t *paths = json_array();
	json_t *file;
	size_t i;

	json_array_foreach (json_object_get(credentials, "files"), i, file) {
		const char *path = json_get_string(file, "path");

		json_array_append_new(paths, json_text(path));
		if (path && !text_equal(json_get_string(file, "mode"), "deny"))
			draft_note(draft, "narrowed", "credentials.files: %s: it is denied, not masked", path);
	}
	settings_note_others(draft, credentials, "files", "of the credential settings, only files are carried over");
	return read_list(draft, paths, "credentials.files", deny_credential, job);
}

static void read_everything_else(struct draft *draft)
{
	_cleanup_spot_ struct spot root = spot_from_pattern("/");
	_cleanup_spot_ struct spot hidden = spot_from_pattern("/etc/ssh/ssh_config.d");

	if (draft_tier_at(draft, "/") == TIER_NONE) {
		draft_add(draft, TIER_READ, &root, false);
		draft_note(draft, "note",
			   "it reads all that is not denied, hence \"read\": \"/\"; grant less if you can");
	}
	draft_add(draft, TIER_DENY, &hidden, false);
}

static void note_the_rest(struct draft *draft, json_t *settings, const struct job *job)
{
	json_t *files = json_object_get(settings, "filesystem"), *value;
	const char *key;

	if (job->saw_relative)
		draft_note(draft, "note", "relative paths start at %s; --directory changes that", job->directory.path);
	settings_note_others(draft, files, "denyRead allowRead allowWrite denyWrite allowGitConfig",
			     "only the four lists of \"filesystem\" and allowGitConfig are carried over");
	json_object_foreach (json_object_get(settings, "network"), key, value)
		if (!json_is_false(value) && (!json_is_array(value) || json_array_size(value)))
			draft_note(draft, "left out", "network.%s: isoview filters no traffic, so there is no network",
				   key);
	settings_note_others(draft, settings, "filesystem network credentials mandatoryDenySearchDepth",
			     "isoview has no such setting");
	draft_note(draft, "left out", "its default write paths (/tmp/claude, ~/.npm/_logs, ~/.claude/debug)");
}

int import_sandbox_runtime(struct draft *draft, json_t *settings, const struct import_request *request)
{
	static const struct {
		const char *key;
		entry_taker *take;
	} passes[] = {{"denyRead", deny_read},
		      {"allowRead", allow_read},
		      {"denyWrite", remember_unwritable},
		      {"allowWrite", allow_write},
		      {"denyWrite", deny_write}};
	const json_t *files = json_object_get(settings, "filesystem");
	_cleanup_(job_clear) struct job job = {0};

	if (prepare(draft, settings, request->directory, &job) < 0 ||
	    read_credentials(draft, json_object_get(settings, "credentials"), &job) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(passes); i++)
		if (read_list(draft, json_object_get(files, passes[i].key), passes[i].key, passes[i].take, &job) < 0)
			return -1;
	read_everything_else(draft);
	guard_write_grants(draft, &job);
	note_the_rest(draft, settings, &job);
	return 0;
}
