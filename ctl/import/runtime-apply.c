/*
 * In sandbox-runtime, everything is readable unless denyRead covers it, and denyWrite beats allowWrite at any depth. In
 * isoview the deepest rule wins. So restrictions are applied before the grants that they limit, and a grant that would
 * win only in isoview is left out.
 */
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "import/built-in.h"
#include "import/expand.h"
#include "import/runtime.h"

struct application {
	struct runtime *runtime;
	struct draft *draft;
	struct draft credentials, unwritable; /* as final denies */
};

static void application_clear(struct application *state)
{
	draft_clear(&state->credentials);
	draft_clear(&state->unwritable);
}

static bool leave_out(struct application *state, const struct runtime_entry *entry, const char *why)
{
	draft_note(state->draft, "left out", "%s: %s", entry->label, why);
	return false;
}

/* sandbox-runtime expands no glob that starts at the root. */
static void find_matches(const struct location *location, bool follow_links, struct strings *matches)
{
	_cleanup_free_ char *prefix = location_literal_prefix(location->resolved);

	if (*prefix)
		expand_location(location, &(struct expansion){.follow_links = follow_links}, matches);
}

static void deny(struct application *state, const struct runtime_entry *entry, const struct location *location)
{
	bool credential = entry->list == RUNTIME_DENY_ALWAYS;

	draft_add(state->draft, DRAFT_DENY, location, credential || entry->widened);
	if (credential)
		draft_add(&state->credentials, DRAFT_DENY, location, true);
}

/* A pattern of isoview's covers names. sandbox-runtime also hides the file that a matching name leads to. */
static void deny_read(struct application *state, struct runtime_entry *entry)
{
	_cleanup_strings_ struct strings matches = {0};

	deny(state, entry, &entry->location);
	if (!entry->location.path)
		find_matches(&entry->location, true, &matches);
	for (size_t i = 0; i < matches.count; i++) {
		_cleanup_free_ char *real = realpath(matches.items[i], NULL);
		_cleanup_location_ struct location target = {0};

		if (!real || location_relation(&entry->location, real) == RELATION_COVERS)
			continue;
		target = location_from_path(real, "");
		deny(state, entry, &target);
		draft_note(state->draft, "note", "%s: a link leads to %s, which is denied too", entry->label, real);
	}
}

static void remember_unwritable(struct application *state, struct runtime_entry *entry)
{
	draft_add(&state->unwritable, DRAFT_DENY, &entry->location, true);
}

/*
 * In isoview a grant of a symlink grants its target; in sandbox-runtime it does not. A home directory that is itself a
 * symlink does not count: the user set that up.
 */
static bool can_grant(struct application *state, const struct runtime_entry *entry, const struct location *location)
{
	const struct location *home = &state->runtime->home;
	const char *rest =
		path_covers(home->pattern, location->pattern) ? location->pattern + strlen(home->pattern) : NULL;
	_cleanup_free_ char *expected = rest ? path_join(home->resolved, rest) : xstrdup(location->pattern);

	if (!text_equal(expected, location->resolved))
		return leave_out(state, entry, "it goes through a symbolic link; name the target instead");
	if (draft_rule_at(&state->credentials, location->path))
		return leave_out(state, entry, "a credential, or a rule that nothing reopens, covers it");
	return true;
}

/* Whether a deeper grant of `path` means the same in both sandboxes. */
static bool may_reopen(const struct draft_rule *rule, const char *path)
{
	return !rule->final && !text_equal(rule->location.path, path);
}

/* allowRead cancels a deny of the very same path. Returns whether that was a directory. */
static bool cancel_denies(struct draft *draft, const char *path)
{
	_cleanup_free_ char *parent = path_parent(path);
	struct stat st;
	bool is_file = lstat(path, &st) == 0 && S_ISREG(st.st_mode), cancelled = false;

	for (size_t i = 0; i < draft->count; i++) {
		struct draft_rule *rule = &draft->rules[i];

		if (rule->access != DRAFT_DENY || location_relation(&rule->location, path) != RELATION_COVERS ||
		    location_relation(&rule->location, parent) == RELATION_COVERS)
			continue;
		if (!rule->final) {
			rule->access = DRAFT_NONE;
			cancelled = true;
		} else if (is_file && !rule->location.path) {
			/* Not for a directory: the exception would also cover the pattern's matches inside it. */
			strings_add(&rule->except, path);
		}
	}
	return cancelled && !is_file;
}

static void allow_reading(struct application *state, struct runtime_entry *entry, const struct location *location)
{
	const struct draft_rule *rule;

	if (!can_grant(state, entry, location))
		return;
	if (cancel_denies(state->draft, location->path))
		entry->unhidden = true;
	rule = draft_rule_at(state->draft, location->path);
	if (!rule || rule->access != DRAFT_DENY)
		return;
	if (may_reopen(rule, location->path))
		draft_add(state->draft, DRAFT_READ, location, false);
	else
		leave_out(state, entry, "a denied pattern, or a deny of the root, covers it");
}

static void allow_read(struct application *state, struct runtime_entry *entry)
{
	_cleanup_strings_ struct strings matches = {0};

	if (entry->location.path) {
		allow_reading(state, entry, &entry->location);
		return;
	}
	find_matches(&entry->location, false, &matches);
	if (!matches.count)
		leave_out(state, entry, "a pattern reopens only what it matches now, and this one matches nothing");
	for (size_t i = 0; i < matches.count; i++) {
		_cleanup_location_ struct location match = location_from_path(matches.items[i], "");
		_cleanup_free_ char *printable = text_printable(matches.items[i]);

		if (text_equal(printable, matches.items[i]))
			allow_reading(state, entry, &match);
		else
			leave_out(state, entry, "a policy cannot spell the name of one of its matches");
	}
}

/* A read grant at or inside a new write grant would make that part read-only. */
static void drop_reads_under(struct draft *draft, const char *root)
{
	for (size_t i = 0; i < draft->count; i++) {
		struct draft_rule *rule = &draft->rules[i];

		if (rule->access != DRAFT_READ || !path_covers(root, rule->location.path))
			continue;
		rule->access = DRAFT_NONE;
		if (draft_access_at(draft, rule->location.path) == DRAFT_DENY)
			rule->access = DRAFT_READ;
	}
}

static void allow_write(struct application *state, struct runtime_entry *entry)
{
	const char *path = entry->location.path;
	const struct draft_rule *rule = draft_rule_at(state->draft, path);
	struct stat st;

	if (!can_grant(state, entry, &entry->location))
		return;
	if (draft_rule_at(&state->unwritable, path)) {
		leave_out(state, entry, "denyWrite or a built-in protection covers it");
	} else if (rule && rule->access == DRAFT_DENY && (!may_reopen(rule, path) || lstat(path, &st) < 0)) {
		leave_out(state, entry, "it may not be read, and a write grant includes reading; add it to allowRead");
	} else {
		draft_add(state->draft, DRAFT_WRITE, &entry->location, false);
		drop_reads_under(state->draft, path);
	}
}

/* What allowRead brings back from a denied directory is read-only, also inside a write grant. */
static void keep_unhidden_read_only(struct application *state, struct runtime_entry *entry)
{
	const struct draft_rule *rule;

	if (!entry->unhidden)
		return;
	rule = entry->location.path ? draft_rule_at(state->draft, entry->location.path) : NULL;
	if (!rule || !text_equal(rule->location.path, entry->location.path))
		entry->list = RUNTIME_DENY_WRITE;
}

/* Tools look for their settings in the home and in every ancestor, and many stop at anything but ENOENT. */
static void make_surroundings_absent(const struct runtime *runtime)
{
	for (size_t i = 0; i < runtime->draft->count; i++) {
		struct draft_rule *rule = &runtime->draft->rules[i];
		const char *path = rule->location.path;

		rule->absent = rule->access == DRAFT_DENY && !rule->final &&
			       (path_covers(path, runtime->home.path) ||
				(path_covers(path, runtime->directory.path) &&
				 draft_access_at(runtime->draft, runtime->directory.path) != DRAFT_DENY));
	}
}

static void add_scratch_caches(const struct runtime *runtime)
{
	built_in_foreach (name, list_runtime_scratch) {
		_cleanup_location_ struct location cache = location_from_path(runtime->home.path, *name);
		const struct draft_rule *rule = draft_rule_at(runtime->draft, cache.path);

		if (rule && rule->absent && text_equal(cache.pattern, cache.resolved))
			draft_add(runtime->draft, DRAFT_SCRATCH, &cache, false);
	}
}

static void grant_default_read(struct draft *draft)
{
	_cleanup_location_ struct location root = location_from_pattern("/");

	if (draft_access_at(draft, "/") != DRAFT_NONE)
		return;
	draft_add(draft, DRAFT_READ, &root, false);
	draft_note(draft, "note", "it reads all that is not denied, hence \"read\": \"/\"; grant less if you can");
}

int runtime_apply(struct runtime *runtime)
{
	static const struct {
		enum runtime_list list;
		void (*apply)(struct application *state, struct runtime_entry *entry);
	} passes[] = {{RUNTIME_DENY_READ, deny_read},
		      {RUNTIME_DENY_ALWAYS, deny_read},
		      {RUNTIME_DENY_WRITE, remember_unwritable},
		      {RUNTIME_ALLOW_READ, allow_read},
		      {RUNTIME_ALLOW_WRITE, allow_write},
		      {RUNTIME_ALLOW_READ, keep_unhidden_read_only}};
	_cleanup_(application_clear) struct application state = {.runtime = runtime, .draft = runtime->draft};

	if (runtime_add_built_in(runtime, RUNTIME_DENY_READ, list_runtime_denied) < 0)
		return -1;
	runtime_find_protected(runtime);
	/* No grant may lie in one of the built-in names, wherever that is. */
	for (size_t i = 0; i < runtime->names.count; i++) {
		_cleanup_free_ char *pattern = path_join("/**", runtime->names.items[i]);
		_cleanup_location_ struct location anywhere = location_from_pattern(pattern);

		draft_add(&state.unwritable, DRAFT_DENY, &anywhere, true);
	}
	for (size_t pass = 0; pass < COUNT_OF(passes); pass++)
		for (size_t i = 0; i < runtime->count; i++)
			if (runtime->entries[i].list == passes[pass].list)
				passes[pass].apply(&state, &runtime->entries[i]);
	grant_default_read(runtime->draft);
	make_surroundings_absent(runtime);
	runtime_protect(runtime);
	add_scratch_caches(runtime);
	return 0;
}
