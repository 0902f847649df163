#include "session/handoff-terms.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/message.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "rules/resolve.h"
#include "store/handoffs.h"

#define INSPECT_LIMIT (30 * SECOND)

/* NULL if a session could have chosen where the path leads. */
static char *real_path(struct rules *rules, const char *path)
{
	_cleanup_(resolution_clear) struct resolution resolution;

	resolve_path(rules, path, FOLLOW_TRUSTED, &resolution);
	return resolution.blocked ? NULL : position_path(resolution.position);
}

/* A rule that lets the session write `path` or anything beneath it. */
static const struct rule *find_writer(const struct rules *rules, const char *path)
{
	struct decision decision;

	for (size_t i = 0; i < rules->native_count; i++) {
		const struct native *native = &rules->natives[i];
		_cleanup_free_ char *bound = position_path(native->source);

		if (rule_is(native->rule, RULE_BIND) && native->writable &&
		    (path_covers(bound, path) || path_covers(path, bound)))
			return native->rule;
	}
	decide_path(rules->tree, path, &decision);
	return decision_find_writer(&decision);
}

static int check_unwritable(struct rules *rules, const char *path, struct error *err)
{
	_cleanup_free_ char *real = real_path(rules, path);
	_cleanup_free_ char *writer = real ? rule_describe(find_writer(rules, real)) : NULL;

	if (real && !writer)
		return 0;
	error_set(err, ERR_POLICY_INVALID, "handoff: repo: the session could write to %s, through %s", path,
		  writer ? writer : "a link on the way there");
	return error_hint(err,
			  "keep the repository apart from all that the session writes, and let it work in a clone");
}

static int check_guarded(struct rules *rules, const json_t *terms, struct error *err)
{
	const json_t *path;
	size_t i;

	json_array_foreach (json_object_get(terms, "guarded"), i, path)
		if (check_unwritable(rules, json_string_value(path), err) < 0)
			return -1;
	return 0;
}

/* Asks the program that has libgit2, which would slow down every start if isoctl were linked with it. */
static int inspect(char *repo, char *ref, json_t *terms, struct error *err)
{
	_cleanup_free_ char *program = process_find_own(HANDOFF_PROGRAM, err);
	_cleanup_buffer_ struct buffer output = {0};
	_cleanup_json_ json_t *answer = NULL;
	int r;

	if (!program)
		return -1;
	r = process_capture((char *[]){program, (char[]){HANDOFF_INSPECT}, repo, ref, NULL}, -1, INSPECT_LIMIT,
			    &output);
	if (r < 0)
		return error_set_errno(err, ERR_IO_FAILED, r, "cannot look at the repository %s", repo);
	answer = json_loads(buffer_text(&output), 0, NULL);
	if (!answer)
		return error_set(err, ERR_INSTALL_INCOMPLETE, "%s ended with status %d: %.500s", program, r,
				 buffer_text(&output));
	return message_check(answer, err) < 0 ? error_prefix(err, "handoff") : json_object_update(terms, answer);
}

static int settle_directory(struct rules *rules, json_t *terms, struct error *err)
{
	_cleanup_free_ char *path = pattern_path(json_get_string(terms, "dir"), rules->spec.session);
	_cleanup_free_ char *real = real_path(rules, path);
	struct decision decision;

	if (!real) {
		error_set(err, ERR_POLICY_INVALID,
			  "handoff: dir: %s goes through a link that a session could have written", path);
		return error_hint(err, "remove the link, or name its target in the policy");
	}
	decide_path(rules->tree, real, &decision);
	if (decision.access != ACCESS_WRITE && !rule_is(decision.rule, RULE_BIND))
		return error_set(err, ERR_POLICY_INVALID,
				 "handoff: dir: the session cannot write %s, because of %s: %s", path,
				 rule_key(decision.rule), rule_pattern(decision.rule));
	return json_object_set_new(terms, "dir", json_text(real));
}

static char *expand_ref(const char *ref, const char *session)
{
	struct buffer out = {0};

	for (const char *at; (at = strstr(ref, PATTERN_SESSION)); ref = at + strlen(PATTERN_SESSION))
		buffer_printf(&out, "%.*s%s", (int)(at - ref), ref, session);
	buffer_add(&out, ref);
	return buffer_take(&out);
}

static int make_terms(const struct spec *spec, json_t **ret_terms, struct error *err)
{
	_cleanup_json_ json_t *terms = json_copy(json_object_get(spec->policy, "handoff"));
	_cleanup_rules_ struct rules *rules = rules_new(spec, NULL, NULL);
	_cleanup_free_ char *repo = pattern_path(json_get_string(terms, "repo"), spec->session);
	_cleanup_free_ char *ref = expand_ref(json_get_string(terms, "ref"), spec->session);

	json_object_set_new(terms, "session", json_string(spec->session));
	/* The path is checked first, so that libgit2 never opens a repository of a session's making. */
	if (check_unwritable(rules, repo, err) < 0 || inspect(repo, ref, terms, err) < 0 ||
	    check_guarded(rules, terms, err) < 0 || settle_directory(rules, terms, err) < 0)
		return -1;
	*ret_terms = TAKE(terms);
	return 0;
}

bool handoff_needs_id(const json_t *policy)
{
	const json_t *handoff = json_object_get(policy, "handoff");

	return handoff && (pattern_has_session(json_get_string(handoff, "repo")) ||
			   strstr(json_get_string(handoff, "ref"), PATTERN_SESSION));
}

int handoff_check(const struct spec *spec, struct error *err)
{
	_cleanup_json_ json_t *terms = NULL;

	return json_object_get(spec->policy, "handoff") ? make_terms(spec, &terms, err) : 0;
}

int handoff_check_stored(struct store *store, const struct spec *spec, struct error *err)
{
	_cleanup_json_ json_t *record = NULL;
	_cleanup_rules_ struct rules *rules = NULL;

	if (store_find_handoff(store, spec->session, &record, err) < 0)
		return -1;
	if (!record || text_equal(json_get_string(record, "state"), "collected"))
		return 0;
	if (text_equal(json_get_string(record, "state"), "publishing"))
		return error_set(err, ERR_HANDOFF_INTERRUPTED, "the last isoctl collect of session %s did not finish",
				 spec->session);
	rules = rules_new(spec, NULL, NULL);
	return check_guarded(rules, json_object_get(record, "terms"), err) < 0 ? -1 : 1;
}

/* One component at a time: another session may be swapping a parent for a link. */
static int make_directory(const char *path, struct error *err)
{
	_cleanup_free_ char *copy = xstrdup(path);
	_cleanup_close_ int fd = file_open_exact(AT_FDCWD, "/", O_PATH | O_DIRECTORY, 0, 0);

	component_foreach (name, copy) {
		_cleanup_close_ int parent_fd = take_fd(&fd);
		int r = negative_errno(mkdirat(parent_fd, name, 0777));

		fd = file_open_exact(parent_fd, name, O_PATH | O_DIRECTORY, 0, 0);
		if (fd < 0)
			return error_set_errno(err, ERR_IO_FAILED, fd == -ENOENT && r < 0 ? r : fd,
					       "cannot make the hand-off directory %s", path);
	}
	return 0;
}

int handoff_prepare(struct store *store, const struct spec *spec, json_t **ret_terms, struct error *err)
{
	_cleanup_json_ json_t *terms = NULL;
	int stored = handoff_check_stored(store, spec, err);

	*ret_terms = NULL;
	if (stored < 0 || !json_object_get(spec->policy, "handoff"))
		return stored < 0 ? -1 : 0;
	if (make_terms(spec, &terms, err) < 0 || make_directory(json_get_string(terms, "dir"), err) < 0)
		return -1;
	if (!stored)
		*ret_terms = TAKE(terms);
	return 0;
}
