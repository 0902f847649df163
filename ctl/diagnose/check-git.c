/* Repositories that a session can change, and in which the view would mislead git. */
#include <fts.h>
#include <glob.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "diagnose/check.h"
#include "diagnose/roots.h"
#include "rules/git-probe.h"
#include "rules/resolve.h"

#define SEARCH_DEPTH 5
#define SEARCH_ENTRIES 20000
#define GIT_TIMEOUT (10 * SECOND)

struct survey {
	struct git_probe probe;
	struct strings git_directories, work_trees, ignore_files;
	json_t *warnings;
};

static void decide(const struct survey *survey, const char *path, struct decision *ret)
{
	probe_decide_path(survey->probe.rules, survey->probe.host, path, ret);
}

static bool is_writable(const struct survey *survey, const char *path)
{
	struct decision decision;

	decide(survey, path, &decision);
	return decision.access == ACCESS_WRITE && !decision_is_private(&decision);
}

static void visit(struct survey *survey, const char *directory)
{
	_cleanup_free_ char *dot_git = path_join(directory, ".git");

	if (git_is_directory(survey->probe.host, directory))
		strings_add(&survey->git_directories, directory);
	if (access(dot_git, F_OK) == 0)
		strings_add(&survey->work_trees, directory);
}

static void search_around(struct survey *survey, char *root)
{
	FTS *tree = fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
	_cleanup_free_ char *above = xstrdup(root);
	FTSENT *entry;

	for (int seen = 0; tree && seen < SEARCH_ENTRIES && (entry = fts_read(tree)); seen++) {
		if (entry->fts_info == FTS_D)
			visit(survey, entry->fts_path);
		else if (text_equal(entry->fts_name, ".gitignore"))
			strings_add(&survey->ignore_files, entry->fts_path);
		if (entry->fts_level == SEARCH_DEPTH || text_equal(entry->fts_name, GIT_OBJECTS))
			fts_set(tree, entry, FTS_SKIP);
	}
	if (tree)
		fts_close(tree);
	for (char *slash; (slash = strrchr(above, '/')) && slash > above;) {
		*slash = '\0';
		visit(survey, above);
	}
}

static void find_repositories(struct rules *rules, struct survey *survey)
{
	for (const struct rule *rule = tree_first_rule(rules->tree); rule; rule = rule_next(rule)) {
		_cleanup_(resolution_clear) struct resolution place = {0};
		_cleanup_free_ char *own = NULL, *root = NULL;

		if (!rule_is(rule, RULE_WRITE) || rule_is_overruled(rule))
			continue;
		own = pattern_substitute(rule_pattern(rule), rules->spec.session, rules->spec.session);
		resolve_pattern(rules, own, FOLLOW_TRUSTED, &place);
		root = position_path(place.position);
		search_around(survey, root);
	}
	strings_sort_unique(&survey->git_directories);
	strings_sort_unique(&survey->work_trees);
	strings_sort_unique(&survey->ignore_files);
}

static void check_git_directory(const struct survey *survey, const char *directory)
{
	_cleanup_free_ char *objects = path_join(directory, GIT_OBJECTS), *escaped = pattern_escape(directory);
	_cleanup_free_ char *root =
		is_writable(survey, objects) ? git_find_hidden_root(&survey->probe, directory) : NULL;
	_cleanup_free_ char *pattern = xasprintf("%s/" GIT_WORKTREES "/*", escaped);
	_cleanup_(globfree) glob_t records = {0};

	if (root)
		check_warn(survey->warnings, "GIT_PRUNE_REFUSED",
			   "the view hides %s, so a session may remove no object from %s; run git gc on the host, or "
			   "grant that path",
			   root, directory);
	if (glob(pattern, 0, NULL, &records) != 0)
		return;
	for (char **record = records.gl_pathv; *record; record++) {
		_cleanup_free_ char *hidden =
			is_writable(survey, *record) ? git_find_hidden_worktree(&survey->probe, *record) : NULL;

		if (hidden)
			check_warn(survey->warnings, "GIT_PRUNE_REFUSED",
				   "the view hides %s, so git would take that worktree for deleted; a session may not "
				   "remove its record %s",
				   hidden, *record);
	}
}

/* A session may have written the repository's configuration, so git must start no monitor and fetch nothing. */
static bool ask_git(const char *work_tree, const char *const *question, struct buffer *out)
{
	_cleanup_free_ char *git = process_find("git");
	_cleanup_strings_ struct strings argv = {0};

	if (!git)
		return false;
	strings_add(&argv, "/usr/bin/env", "GIT_ALLOW_PROTOCOL=none", git, "--no-pager", "-c", "core.fsmonitor=", "-C",
		    work_tree);
	strings_add_all(&argv, question);
	return process_capture(argv.items, -1, GIT_TIMEOUT, out) == 0;
}

/* git leaves a file that gives EACCES alone, and takes one that gives ENOENT for deleted. */
static bool looks_deleted(const struct decision *decision)
{
	return decision_is_private(decision) || rule_is(decision->rule, RULE_SCRATCH) ||
	       (rule_is(decision->rule, RULE_ABSENT) && !decision_may_traverse(decision));
}

static void check_tracked(const struct survey *survey, const char *work_tree)
{
	const json_t *policy = survey->probe.rules->spec.policy;
	_cleanup_buffer_ struct buffer names = {0};
	_cleanup_free_ char *first = NULL, *rule = NULL;
	size_t count = 0;

	if (!json_object_get(policy, "absent") && !json_object_get(policy, "private") &&
	    !json_object_get(policy, "scratch"))
		return;
	if (!ask_git(work_tree, (const char *const[]){"ls-files", "-z", NULL}, &names))
		return;
	for (size_t at = 0; at < names.length; at += strlen(names.data + at) + 1) {
		_cleanup_free_ char *path = path_join(work_tree, names.data + at);
		struct decision decision;

		decide(survey, path, &decision);
		if (looks_deleted(&decision) && access(path, F_OK) == 0 && !count++) {
			first = TAKE(path);
			rule = rule_describe(decision.rule);
		}
	}
	if (count)
		check_warn(
			survey->warnings, "GIT_TRACKED_HIDDEN",
			"\"%s\" makes the tracked file %s look deleted (%zu in all), and git add -A would stage that; "
			"narrow the rule, or use \"deny\"",
			rule, first, count);
}

static void warn_of_clean(const struct survey *survey, const char *path, const char *work_tree)
{
	_cleanup_free_ char *resolved = root_resolve(path);
	struct decision decision;

	decide(survey, resolved, &decision);
	if (access(resolved, F_OK) == 0 && decision_misleads_git(&decision, HOST_OTHER))
		check_warn(survey->warnings, "GIT_CLEAN_UNSAFE",
			   "the view hides %s, so git clean could remove files in %s that it keeps on the host; grant "
			   "that path for reading",
			   resolved, work_tree);
}

/* What tells git clean to keep a file, other than .gitignore. */
static void check_clean(const struct survey *survey, const char *work_tree)
{
	static const char *const questions[][7] = {
		{"rev-parse", "--git-path", "index"},
		{"rev-parse", "--git-path", "info/exclude"},
		{"config", "--type=path", "--default", "~/.config/git/ignore", "--get", "core.excludesFile"},
	};

	for (size_t i = 0; i < COUNT_OF(questions); i++) {
		_cleanup_buffer_ struct buffer answer = {0};
		_cleanup_free_ char *path = NULL;

		if (!ask_git(work_tree, questions[i], &answer) || !answer.length)
			continue;
		path = *answer.data == '/' ? buffer_take(&answer) : path_join(work_tree, answer.data);
		warn_of_clean(survey, path, work_tree);
	}
}

/* Whether git finds a repository at the work tree. If not, `ret_hidden` gets what is in the way. */
static bool sees_repository(const struct survey *survey, const char *work_tree, char **ret_hidden)
{
	_cleanup_free_ char *dot_git = path_join(work_tree, ".git");
	_cleanup_free_ char *target = git_follow_file(&survey->probe, dot_git, GIT_FILE_PREFIX);

	*ret_hidden = target ? git_find_hidden(&survey->probe, work_tree, ".git") : NULL;
	if (!*ret_hidden)
		*ret_hidden = git_find_hidden(&survey->probe, target ? target : dot_git, GIT_HEAD);
	return !*ret_hidden;
}

void check_git(struct rules *rules, json_t *warnings)
{
	_cleanup_host_ struct host host;
	struct survey survey = {{rules, &host}, .warnings = warnings};
	_cleanup_strings_ struct strings usable = {0};

	host_attach(&rules->spec, &host);
	find_repositories(rules, &survey);
	for (size_t i = 0; i < survey.git_directories.count; i++)
		check_git_directory(&survey, survey.git_directories.items[i]);
	/* They are sorted, so a work tree comes before those inside it. */
	for (size_t i = 0; i < survey.work_trees.count; i++) {
		const char *work_tree = survey.work_trees.items[i];
		_cleanup_free_ char *hidden = NULL;

		if (!is_writable(&survey, work_tree))
			continue;
		if (sees_repository(&survey, work_tree, &hidden)) {
			strings_add(&usable, work_tree);
			check_tracked(&survey, work_tree);
			check_clean(&survey, work_tree);
		}
		/* git clean spares a repository inside its work tree only if it can tell that it is one. */
		for (size_t k = 0; hidden && k < usable.count; k++)
			if (path_covers(usable.items[k], work_tree))
				warn_of_clean(&survey, hidden, work_tree);
	}
	for (size_t i = 0; i < survey.ignore_files.count; i++) {
		_cleanup_free_ char *directory = path_parent(survey.ignore_files.items[i]);
		bool in_work_tree = false;

		for (size_t k = 0; k < usable.count; k++)
			in_work_tree = in_work_tree || path_covers(usable.items[k], directory);
		if (in_work_tree && is_writable(&survey, directory))
			warn_of_clean(&survey, survey.ignore_files.items[i], directory);
	}
	strings_free(&survey.git_directories);
	strings_free(&survey.work_trees);
	strings_free(&survey.ignore_files);
}
