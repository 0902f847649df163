#include "handoff/collect.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "generation/stop.h"
#include "handoff/repo.h"
#include "handoff/tree.h"
#include "server/session-dir.h"
#include "store/handoffs.h"

/* The stored path had no symbolic link in it. A link in any component now is not the operator's, so refuse it. */
static int read_untrusted_file(const char *path, size_t limit, struct buffer *out, struct error *err)
{
	/* O_PATH: opening a FIFO would block, and opening a device may act on it. */
	_cleanup_close_ int fd = file_open_exact(AT_FDCWD, path, O_PATH, 0, 0);
	struct stat st = {0};
	int r = fd < 0 ? fd : negative_errno(fstat(fd, &st));

	if (r == -ELOOP)
		return error_set(err, ERR_HANDOFF_BAD_FILE, "%s is a symbolic link, or lies behind one", path);
	if (r == 0 && (!S_ISREG(st.st_mode) || st.st_nlink > 1))
		return error_set(err, ERR_HANDOFF_BAD_FILE, "%s is %s", path,
				 S_ISREG(st.st_mode) ? "a hard link" : "not a regular file");
	if (r == 0)
		r = file_read_path(file_fd_path(fd).text, limit, out);
	if (r == -EFBIG)
		return error_set(err, ERR_HANDOFF_BAD_FILE, "%s is over the limit of %zu MiB", path, limit >> 20);
	return r < 0 ? error_set_errno(err, ERR_HANDOFF_BAD_FILE, r, "cannot read %s", path) : 0;
}

static int read_proposal(struct proposal *proposal, const git_commit *base, struct buffer *message, struct error *err)
{
	_cleanup_free_ char *patch_path = path_join(json_get_string(proposal->terms, "dir"), "change.patch");
	_cleanup_free_ char *message_path = path_join(json_get_string(proposal->terms, "dir"), "message");
	_cleanup_buffer_ struct buffer bytes = {0};
	_cleanup_patch_ struct patch patch = {0};

	if (read_untrusted_file(patch_path, HANDOFF_PATCH_LIMIT, &bytes, err) < 0 ||
	    read_untrusted_file(message_path, HANDOFF_PATCH_LIMIT, message, err) < 0 ||
	    patch_split(&bytes, &patch, err) < 0 || proposal_make(proposal, base, &patch, err) < 0 ||
	    handoff_judge_message(proposal->terms, message, err) < 0)
		return -1;
	if (buffer_text(message)[message->length - 1] != '\n')
		buffer_add_char(message, '\n');
	return 0;
}

static json_t *result_without_commit(const json_t *terms, const struct strings *files)
{
	return json_pack("{s:n, s:o, s:s}", "commit", "files", json_from_strings(files), "ref",
			 json_get_string(terms, "ref"));
}

/*
 * The commit id is stored before the ref moves. If we are killed in between, the next call checks whether the ref
 * contains that commit.
 */
static int publish(struct store *store, const struct proposal *proposal, const git_commit *base, const char *message,
		   json_t *result, struct error *err)
{
	const char *id = json_get_string(proposal->terms, "session");
	_cleanup_error_ struct error ignored = {0};
	git_oid tree, commit;

	if (proposal_write(proposal, &tree, err) < 0 ||
	    repo_commit(base, proposal->terms, &tree, handoff_message_start(message), &commit, err) < 0)
		return -1;
	json_object_set_new(result, "commit", json_string(git_oid_tostr_s(&commit)));
	if (store_advance_handoff(store, id, "publishing", result, err) < 0)
		return -1;
	if (repo_move_ref(base, proposal->terms, &commit, err) == 0)
		return store_advance_handoff(store, id, "collected", result, err);
	if (!repo_ref_contains(proposal->repo, proposal->terms, json_get_string(result, "commit")))
		store_advance_handoff(store, id, "waiting", NULL, &ignored);
	return -1;
}

static int collect(struct store *store, const char *id, json_t *record, bool dry_run, struct error *err)
{
	const json_t *terms = json_object_get(record, "terms");
	json_t *result = json_object_get(record, "result");
	const char *stored_commit = json_get_string(result, "commit");
	_cleanup_git_(repository) git_repository *repo = NULL;
	_cleanup_git_(commit) git_commit *base = NULL;
	_cleanup_proposal_ struct proposal proposal = {.terms = terms};
	_cleanup_buffer_ struct buffer message = {0};

	if (repo_open(terms, &repo, &base, err) < 0)
		return -1;
	if (stored_commit && repo_ref_contains(repo, terms, stored_commit))
		return dry_run ? 0 : store_advance_handoff(store, id, "collected", result, err);
	if (stored_commit && !dry_run && store_advance_handoff(store, id, "waiting", NULL, err) < 0)
		return -1;
	proposal.repo = repo;
	if (read_proposal(&proposal, base, &message, err) < 0 || repo_check_ref(repo, terms, err) < 0)
		return -1;
	result = result_without_commit(terms, &proposal.files);
	json_object_set_new(record, "result", result);
	return dry_run ? 0 : publish(store, &proposal, base, message.data, result, err);
}

static int check_ended(const struct session *session, struct error *err)
{
	if (!session->record)
		return session_require_open(session, err);
	if (session_stop_unisolated(session->registry, session->id, false, err) < 0)
		return -1;
	/* The view's server may be dead while processes still use the view. */
	if (!session_dir_is_served(session->runtime_dir, session->id) && !session_dir_is_used(session->lock_fd))
		return 0;
	error_set(err, ERR_SESSION_ALIVE, "session %s is still open, or still has a process", session->id);
	return error_hint(err, "wait for it to end, or end it with isoctl close %s", session->id);
}

int handoff_collect(struct registry *registry, const char *id, enum collect_mode mode, json_t **ret_result,
		    struct error *err)
{
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_json_ json_t *record = NULL;
	int r = 0;

	if (session_lock_record(registry, id, &session, err) < 0 || check_ended(&session, err) < 0 ||
	    store_find_handoff(registry->store, id, &record, err) < 0)
		return -1;
	if (!record)
		return error_set(err, ERR_HANDOFF_NOT_FOUND, "session %s has no hand-off", id);
	if (text_equal(json_get_string(record, "state"), "collected")) {
		/* Already published: return the stored result, whatever the mode. */
	} else if (mode == COLLECT_DISCARD) {
		json_object_set_new(record, "result",
				    result_without_commit(json_object_get(record, "terms"), &(struct strings){0}));
		r = store_discard_handoff(registry->store, id, err);
	} else {
		r = collect(registry->store, id, record, mode == COLLECT_DRY_RUN, err);
	}
	if (r < 0)
		return -1;
	*ret_result = json_incref(json_object_get(record, "result"));
	return 0;
}
