#include "diagnose/failure.h"

#include <dirent.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "diagnose/covered.h"
#include "diagnose/hidden-program.h"
#include "diagnose/mentions.h"
#include "diagnose/roots.h"
#include "diagnose/routine.h"
#include "diagnose/secrets.h"

#define STATUS_NOT_FOUND 127
#define NAMES_SHOWN 4

/* The order in which causes are shown. */
enum rank {
	RANK_WANTED,   /* the command asked for it by name, and the host has it */
	RANK_REPLACED, /* the same, and it got another program of that name */
	RANK_EXISTING, /* refused, and the host has it */
	RANK_SETTINGS, /* the same, of a routine probe */
	RANK_MISSING,  /* refused, where the host would have said ENOENT */
	RANK_POSSIBLE, /* hidden, and nothing shows that it was wanted */
	RANK_COUNT
};

struct finder {
	const struct failed_run *run;
	struct strings ranked[RANK_COUNT];
	json_t *named; /* the set of paths that have their line */
	bool found_missing_program;
	struct failure *out;
};

/* False if `path` has its line already. */
static bool claim(struct finder *finder, const char *path)
{
	if (json_object_get(finder->named, path))
		return false;
	json_object_set_new_nocheck(finder->named, path, json_true());
	return true;
}

static bool claim_directory(struct finder *finder, const char *directory)
{
	_cleanup_free_ char *resolved = root_resolve(directory);
	bool is_new = claim(finder, resolved);

	/* The log has the name at which the lookup stopped, which can be a link. */
	claim(finder, directory);
	return is_new;
}

char *failure_join(const struct strings *names)
{
	struct buffer text = {0};

	for (size_t i = 0; i < names->count && i < NAMES_SHOWN; i++)
		buffer_printf(&text, "%s%s", i ? ", " : "", names->items[i]);
	if (names->count > NAMES_SHOWN)
		buffer_printf(&text, " and %zu more", names->count - NAMES_SHOWN);
	return buffer_take(&text);
}

static void add_wanted_programs(struct finder *finder, const struct strings *names)
{
	for (size_t i = 0; i < names->count; i++) {
		_cleanup_hidden_program_ struct hidden_program program = {0};

		if (!hidden_program_find(finder->run->context, names->items[i], &program) ||
		    !(text_equal(names->items[i], finder->run->command) ||
		      strings_contain(finder->run->searched, program.directory)))
			continue;
		claim_directory(finder, program.directory);
		finder->found_missing_program |= !program.replacement;
		strings_add(&finder->out->wanted, program.path);
		strings_push(&finder->ranked[program.replacement ? RANK_REPLACED : RANK_WANTED],
			     program.replacement
				     ? xasprintf("%s (on PATH and hidden, so %s takes its place)", program.path,
						 program.replacement)
				     : xasprintf("%s (on PATH and hidden, so it cannot be found)", program.path));
	}
}

/* The log has only the directory, so the line names what a child may have wanted there. */
static void add_search_directory(struct finder *finder, const char *directory)
{
	const struct failed_run *run = finder->run;
	_cleanup_free_ char *resolved = root_resolve(directory);
	_cleanup_strings_ struct strings names = {0};
	_cleanup_free_ char *list = NULL;
	bool likely = run->status == STATUS_NOT_FOUND && !finder->found_missing_program;
	struct decision decision;

	/* A refusal by the policy gets a line like any other. */
	decide_path(run->context->rules->tree, resolved, &decision);
	if (!rule_is(decision.rule, RULE_ABSENT) || !rule_is_from_base_profile(decision.rule) ||
	    !claim_directory(finder, directory) || !strings_contain(run->searched, directory))
		return;
	if (likely)
		hidden_programs_in(run->context, directory, &names);
	list = failure_join(&names);
	if (names.count)
		strings_push(&finder->ranked[RANK_WANTED],
			     xasprintf("%s (on PATH and hidden; it has %s)", directory, list));
	else if (access(directory, F_OK) == 0)
		strings_add(&finder->out->search_directories, directory);
}

static void add_cover(struct finder *finder, const char *path, enum rank rank)
{
	struct cover cover;

	if (!cover_find(finder->run->context, path, &cover))
		return;
	if (claim(finder, cover.directory))
		strings_push(&finder->ranked[rank],
			     cover.kind ? xasprintf("%s (the host's is covered by \"%s\" at %s)", path, cover.kind,
						    cover.directory)
					: xasprintf("%s (the sandbox has a /tmp of its own)", path));
	free(cover.directory);
}

/* The view logs only the directory, since the session can read the log. */
static char *describe_not_empty(const struct tree *tree, const char *path)
{
	_cleanup_strings_ struct strings names = {0};
	_cleanup_free_ char *list = NULL;
	DIR *listing = opendir(path);
	struct decision directory, child;

	decide_path(tree, path, &directory);
	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		decide_child(tree, &directory, entry->d_name, &child);
		if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..") && !decision_may_read(&child))
			strings_push(&names, path_join(path, entry->d_name));
	}
	if (listing)
		closedir(listing);
	strings_sort_unique(&names);
	list = failure_join(&names);
	return xasprintf("%s (ENOTEMPTY: the policy hides %s)", path, names.count ? list : "an entry");
}

static bool is_setting(const struct spec *spec, const json_t *refusal)
{
	const char *path = json_get_string(refusal, "path");
	_cleanup_free_ char *home = spec->home ? root_resolve(spec->home) : NULL;
	const char *in_home = home ? text_after(path, home) : NULL;

	return refusal_probe_kind(refusal) == PROBE_SETTINGS ||
	       (text_equal(json_get_string(refusal, "reason"), "no_grant") && !secret_is(path) &&
		(path_covers("/etc", path) || (in_home && text_after(in_home, "/."))));
}

static void add_refusal(struct finder *finder, const json_t *refusal)
{
	const struct rules *rules = finder->run->context->rules;
	const char *path = json_get_string(refusal, "path"), *error = json_get_string(refusal, "errno");
	const char *reason = json_get_string(refusal, "reason");
	enum probe_kind kind = refusal_probe_kind(refusal);
	bool host_lacks = refusal_is_of_nothing(refusal), called_missing = text_equal(error, "ENOENT");
	bool untrue =
		host_lacks && text_equal(reason, "no_grant") && text_equal(json_get_string(refusal, "op"), "lookup");
	enum rank rank = kind == PROBE_SETTINGS ? RANK_SETTINGS : untrue ? RANK_MISSING : RANK_EXISTING;
	const char *remark = untrue ? "; the host has none" : called_missing ? "; the host has it" : "";

	/* ENOENT for what the host lacks is what the command would have got anyway. */
	if (!path || (host_lacks && (called_missing || kind != PROBE_NONE)) || !claim(finder, path))
		return;
	if (kind == PROBE_SYSTEM) {
		strings_add(&finder->out->probes, path);
		return;
	}
	if (text_equal(error, "ENOTEMPTY"))
		strings_push(&finder->ranked[RANK_WANTED], describe_not_empty(rules->tree, path));
	else
		strings_push(&finder->ranked[rank], xasprintf("%s (%s, %s%s)", path, error, reason, remark));
	if (!json_object_get(rules->spec.policy, "existence") && (untrue || is_setting(&rules->spec, refusal)))
		finder->out->wants_dev_profile = true;
}

void failure_explain(const struct failed_run *run, struct failure *ret)
{
	const struct spec *spec = &run->context->rules->spec;
	_cleanup_json_ json_t *named = json_object();
	_cleanup_mentions_ struct mentions mentions = {0};
	_cleanup_strings_ struct strings directories = {0};
	_cleanup_strings_ struct strings covers = {0};
	struct finder finder = {.run = run, .named = named, .out = ret};

	*ret = (struct failure){0};
	mentions_find(run->argv, run->directory, spec->home, true, &mentions);
	add_wanted_programs(&finder, &mentions.names);
	search_path_split(spec, &directories);
	for (size_t i = 0; i < directories.count; i++)
		add_search_directory(&finder, directories.items[i]);
	for (size_t i = 0; i < mentions.paths.count; i++)
		add_cover(&finder, mentions.paths.items[i], RANK_WANTED);
	covers_of_data(spec, &covers);
	if (!path_covers("/tmp", run->directory))
		strings_add(&covers, run->directory);
	for (size_t i = 0; i < covers.count; i++)
		add_cover(&finder, covers.items[i], RANK_POSSIBLE);
	/* The latest first: that is the likeliest to have ended the command. */
	for (size_t i = json_array_size(run->refusals); i; i--)
		add_refusal(&finder, json_array_get(run->refusals, i - 1));
	for (size_t rank = 0; rank < RANK_COUNT; rank++) {
		for (size_t i = 0; i < finder.ranked[rank].count; i++)
			strings_add(&ret->causes, finder.ranked[rank].items[i]);
		strings_free(&finder.ranked[rank]);
	}
}

void failure_clear(struct failure *failure)
{
	strings_free(&failure->causes);
	strings_free(&failure->probes);
	strings_free(&failure->search_directories);
	strings_free(&failure->wanted);
}
