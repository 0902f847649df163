#include "handoff/repo.h"

#include <git2/sys/commit.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"

/* As deep as git follows alternates. */
#define ALTERNATE_DEPTH 6

static void add_object_directories(const char *objects, int depth, struct strings *out)
{
	_cleanup_free_ char *list = path_join(objects, "info/alternates");
	_cleanup_buffer_ struct buffer text = {0};

	strings_add(out, objects);
	if (depth == ALTERNATE_DEPTH || file_read_path(list, (size_t)1 << 20, &text) < 0)
		return;
	for (char *rest = text.data, *line; (line = strsep(&rest, "\r\n"));) {
		_cleanup_free_ char *other = *line == '/' ? xstrdup(line) : path_join(objects, line);

		if (*line && *line != '#' && !strings_contain(out, other))
			add_object_directories(other, depth + 1, out);
	}
}

/* The paths that make up the repository, which the session must not be able to write: "guarded" in the terms. */
static void list_repository_paths(git_repository *repo, const char *ref, struct strings *out)
{
	/* Listed one by one, because each may be a symbolic link to somewhere else. */
	const char *const parts[] = {"", "config", "hooks", "info", "logs", "packed-refs", "refs", "objects/pack", ref};
	_cleanup_free_ char *objects = path_join(git_repository_commondir(repo), "objects");

	strings_add(out, git_repository_path(repo));
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		strings_push(out, path_join(git_repository_commondir(repo), parts[i]));
	add_object_directories(objects, 0, out);
}

static int find_tip(git_repository *repo, const char *name, git_oid *ret_id)
{
	_cleanup_git_(reference) git_reference *ref = NULL;
	int r = git_reference_lookup(&ref, repo, name);

	if (r < 0 || git_reference_type(ref) != GIT_REFERENCE_DIRECT)
		return r < 0 ? r : GIT_ENOTFOUND;
	*ret_id = *git_reference_target(ref);
	return 0;
}

int repo_inspect(const char *path, const char *ref, json_t **ret_terms, struct error *err)
{
	_cleanup_git_(repository) git_repository *repo = NULL;
	_cleanup_git_(signature) git_signature *identity = NULL;
	_cleanup_git_(commit) git_commit *base = NULL;
	_cleanup_strings_ struct strings guarded = {0};
	git_oid id;

	if (git_repository_open_ext(&repo, path, GIT_REPOSITORY_OPEN_NO_SEARCH, NULL) < 0)
		return error_set_git(err, ERR_POLICY_INVALID, "repo: cannot open %s", path);
	if (find_tip(repo, ref, &id) < 0 || git_commit_lookup(&base, repo, &id) < 0) {
		error_set(err, ERR_POLICY_INVALID, "ref: %s has no %s that points straight at a commit", path, ref);
		return error_hint(err, "make the branch before the session opens, with git branch NAME START");
	}
	list_repository_paths(repo, ref, &guarded);
	/* JSON cannot hold such a path exactly, so the real one would not be protected from writes. */
	for (size_t i = 0; i < guarded.count; i++)
		if (!text_is_utf8(guarded.items[i]))
			return error_set(err, ERR_POLICY_INVALID, "repo: the path %s is not UTF-8", guarded.items[i]);
	/* Read the identity now: later, the session may have changed the user's git configuration. */
	git_signature_default(&identity, repo);
	*ret_terms = json_pack("{s:s, s:s, s:s, s:o, s:o, s:o}", "repo", git_repository_path(repo), "ref", ref, "base",
			       git_oid_tostr_s(&id), "name", json_text(identity ? identity->name : "isoview"), "email",
			       json_text(identity ? identity->email : "isoview@localhost"), "guarded",
			       json_from_strings(&guarded));
	return 0;
}

int repo_open(const json_t *terms, git_repository **ret_repo, git_commit **ret_base, struct error *err)
{
	static const int levels[] = {GIT_CONFIG_LEVEL_SYSTEM, GIT_CONFIG_LEVEL_XDG, GIT_CONFIG_LEVEL_GLOBAL};
	const char *path = json_get_string(terms, "repo"), *base = json_get_string(terms, "base");
	git_oid id;

	for (size_t i = 0; i < COUNT_OF(levels); i++)
		git_libgit2_opts(GIT_OPT_SET_SEARCH_PATH, levels[i], "");
	/* The owner was checked when the session opened. safe.directory is in the configuration disabled above. */
	git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
	/* state.db must never say "collected" of a commit that a power cut can take back. */
	git_libgit2_opts(GIT_OPT_ENABLE_FSYNC_GITDIR, 1);
	if (git_repository_open_ext(ret_repo, path, GIT_REPOSITORY_OPEN_NO_SEARCH, NULL) < 0)
		return error_set_git(err, ERR_PATH_MISSING, "cannot open the repository %s", path);
	if (git_oid_fromstr(&id, base) < 0 || git_commit_lookup(ret_base, *ret_repo, &id) < 0)
		return error_set_git(err, ERR_HANDOFF_REF_MOVED, "the stored commit %s is gone from %s", base, path);
	return 0;
}

static int ref_moved(const json_t *terms, struct error *err)
{
	return error_set(err, ERR_HANDOFF_REF_MOVED, "%s is no longer at %.12s, where it was when the session opened",
			 json_get_string(terms, "ref"), json_get_string(terms, "base"));
}

int repo_check_ref(git_repository *repo, const json_t *terms, struct error *err)
{
	const char *name = json_get_string(terms, "ref");
	_cleanup_git_(reference) git_reference *ref = NULL;
	int r = git_reference_lookup(&ref, repo, name);

	if (r < 0 && r != GIT_ENOTFOUND)
		return error_set_git(err, ERR_IO_FAILED, "cannot read %s", name);
	if (r < 0 || !git_reference_target(ref) ||
	    git_oid_streq(git_reference_target(ref), json_get_string(terms, "base")) != 0)
		return ref_moved(terms, err);
	if (git_branch_is_checked_out(ref) != 0)
		return error_set(err, ERR_HANDOFF_REF_CHECKED_OUT, "%s is checked out in a work tree of %s", name,
				 json_get_string(terms, "repo"));
	return 0;
}

static int make_signature(const json_t *terms, const char *name_variable, const char *email_variable,
			  git_signature **ret)
{
	const char *name = getenv(name_variable), *email = getenv(email_variable);

	return git_signature_now(ret, name && *name ? name : json_get_string(terms, "name"),
				 email && *email ? email : json_get_string(terms, "email"));
}

int repo_commit(const git_commit *base, const json_t *terms, const git_oid *tree_id, const char *message,
		git_oid *ret_id, struct error *err)
{
	_cleanup_git_(signature) git_signature *author = NULL;
	_cleanup_git_(signature) git_signature *committer = NULL;
	const git_oid *parent = git_commit_id(base);

	if (make_signature(terms, "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", &author) < 0 ||
	    make_signature(terms, "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", &committer) < 0) {
		error_set_git(err, ERR_USAGE, "cannot name the commit's author and committer");
		return error_hint(err, "correct the GIT_AUTHOR_ and GIT_COMMITTER_ variables, or unset them");
	}
	if (git_commit_create_from_ids(ret_id, git_commit_owner(base), NULL, author, committer, NULL, message, tree_id,
				       1, &parent) < 0)
		return error_set_git(err, ERR_IO_FAILED, "cannot write the commit");
	return 0;
}

int repo_move_ref(const git_commit *base, const json_t *terms, const git_oid *id, struct error *err)
{
	_cleanup_free_ char *reflog_message = xasprintf("isoctl collect %s", json_get_string(terms, "session"));
	_cleanup_git_(reference) git_reference *moved = NULL;
	const char *name = json_get_string(terms, "ref");
	int r = git_reference_create_matching(&moved, git_commit_owner(base), name, id, true, git_commit_id(base),
					      reflog_message);

	if (r == GIT_EMODIFIED || r == GIT_ENOTFOUND)
		return ref_moved(terms, err);
	if (r < 0)
		error_set_git(err, ERR_IO_FAILED, "cannot move %s", name);
	if (r == GIT_ELOCKED)
		return error_hint(err, "collect again; if no git is at work there, first remove the .lock file");
	return r < 0 ? -1 : 0;
}

bool repo_ref_contains(git_repository *repo, const json_t *terms, const char *commit)
{
	git_oid tip, id;

	return git_oid_fromstr(&id, commit) == 0 && find_tip(repo, json_get_string(terms, "ref"), &tip) == 0 &&
	       (git_oid_equal(&tip, &id) || git_graph_descendant_of(repo, &tip, &id) == 1);
}
