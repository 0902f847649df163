#include "diagnose/proposal.h"

#include <glob.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "diagnose/edit.h"
#include "diagnose/layers.h"
#include "diagnose/roots.h"
#include "diagnose/secrets.h"

struct editor {
	const struct proposal *proposal;
	json_t *policy;
	struct suggestion *out;
};

static bool holds_path_beneath(json_t *set, const char *directory)
{
	const char *path;
	json_t *unused;

	json_object_foreach (set, path, unused)
		if (path_covers(directory, path) && !text_equal(directory, path))
			return true;
	return false;
}

bool proposal_leads_through(const struct proposal *proposal, const char *directory)
{
	return holds_path_beneath(proposal->read, directory) || holds_path_beneath(proposal->write, directory);
}

/* Whether the set holds a directory above `path`. */
static bool is_beneath(const json_t *set, const char *path)
{
	for (const char *end = path; (end = strchr(end + 1, '/'));)
		if (json_object_getn(set, path, (size_t)(end - path)))
			return true;
	return false;
}

static void note_added(struct editor *editor, const char *key, const char *value)
{
	json_array_append_new(editor->out->added, json_pack("[s,s]", key, value));
}

static void add(struct editor *editor, const char *key, const char *path)
{
	const char *pattern = edit_add_path(editor->policy, key, path);

	if (pattern)
		note_added(editor, key, pattern);
	else
		json_object_set_new_nocheck(editor->out->withheld, path, json_string("a policy cannot spell it"));
}

static void deny_secrets(struct editor *editor, const char *path)
{
	_cleanup_free_ char *resolved = root_resolve(path);
	_cleanup_strings_ struct strings secrets = {0};
	struct decision decision;

	secrets_search(resolved, &secrets);
	for (size_t i = 0; i < secrets.count; i++) {
		decide_path(editor->proposal->filter.rules->tree, secrets.items[i], &decision);
		if (!decision.rule || rule_is(decision.rule, RULE_PRIVATE) ||
		    (rule_is_from_base_profile(decision.rule) && rule_is_carve_out(decision.rule)))
			add(editor, "deny", secrets.items[i]);
	}
}

static void grant(struct editor *editor, const char *key, const char *path)
{
	const struct spec *spec = &editor->proposal->filter.rules->spec;
	_cleanup_free_ char *pattern = pattern_escape(path);

	/* At one depth a read grant wins over a write grant. */
	if (layers_profile_gives(spec, "read", pattern)) {
		json_object_set_new(editor->out->withheld, path, json_string("a profile makes it read-only"));
		return;
	}
	json_decref(edit_remove(editor->policy, "read", pattern, spec->session));
	add(editor, key, path);
	deny_secrets(editor, path);
}

/* The pattern also matches whatever the host has under such names, and that must pass the filter too. */
static void grant_temporary(struct editor *editor, const char *pattern, const char *sample)
{
	const char *why = NULL;
	glob_t found = {0};

	if (glob(pattern, GLOB_NOSORT, NULL, &found) == GLOB_NOSPACE)
		alloc_fail();
	for (size_t i = 0; i < found.gl_pathc && !why; i++) {
		struct stat st;

		if (suggest_filter_reason(&editor->proposal->filter, found.gl_pathv[i], true) ||
		    lstat(found.gl_pathv[i], &st) < 0 || !S_ISREG(st.st_mode))
			why = "a rule for such names would also match more than plain files beside it, or a secret";
	}
	globfree(&found);
	if (why) {
		json_object_set_new(editor->out->withheld, sample, json_string(why));
		return;
	}
	edit_add_pattern(editor->policy, "write", pattern);
	note_added(editor, "write", pattern);
}

void proposal_apply(const struct proposal *proposal, json_t *policy, struct suggestion *out)
{
	struct editor editor = {proposal, policy, out};
	const char *key;
	json_t *value;

	if (proposal->show_existence) {
		json_object_set_new(policy, "existence", json_string("shown"));
		note_added(&editor, "existence", "shown");
	}
	json_object_foreach (proposal->write, key, value)
		if (!is_beneath(proposal->write, key))
			grant(&editor, "write", key);
	json_object_foreach (proposal->temporary, key, value)
		if (!is_beneath(proposal->write, json_string_value(value)))
			grant_temporary(&editor, key, json_string_value(value));
	json_object_foreach (proposal->read, key, value)
		if (!json_object_get(proposal->write, key) && !is_beneath(proposal->write, key) &&
		    !is_beneath(proposal->read, key))
			grant(&editor, "read", key);
}
