#include "diagnose/grant-check.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "diagnose/roots.h"
#include "diagnose/secrets.h"
#include "diagnose/suggest-filter.h"

struct grant_adviser {
	const struct session *session;
	struct rules *rules; /* without amendments, so that a revocation is no carve-out */
	struct strings other_ids, other_paths;
	struct suggest_filter filter;
};

static int make_adviser(const struct session *session, struct grant_adviser **ret, struct error *err)
{
	_cleanup_grant_adviser_ struct grant_adviser *adviser = xcalloc(1, sizeof(*adviser));

	if (suggest_filter_list_others(session, &adviser->other_ids, &adviser->other_paths, err) < 0)
		return -1;
	adviser->session = session;
	adviser->rules = amendments_base_rules(&session->spec);
	adviser->filter = (struct suggest_filter){adviser->rules, &adviser->other_ids, &adviser->other_paths};
	*ret = TAKE(adviser);
	return 0;
}

struct grant_adviser *grant_adviser_new(const struct session *session)
{
	_cleanup_error_ struct error ignored = {0};
	struct grant_adviser *adviser = NULL;

	if (session->state == SESSION_OPEN)
		make_adviser(session, &adviser, &ignored);
	return adviser;
}

void grant_adviser_freep(struct grant_adviser **adviser)
{
	if (!*adviser)
		return;
	rules_free((*adviser)->rules);
	strings_free(&(*adviser)->other_ids);
	strings_free(&(*adviser)->other_paths);
	free(*adviser);
}

int grant_check(const struct session *session, const char *path, struct error *err)
{
	_cleanup_grant_adviser_ struct grant_adviser *adviser = NULL;
	_cleanup_free_ char *resolved = root_resolve(path);
	struct decision decision;

	if (!session->spec.shared && path_covers("/dev", resolved)) {
		error_set(err, ERR_GRANT_OVERRULED, "%s is in /dev, which a sandbox has of its own", path);
		return error_hint(err, "add it to \"bind\" in the policy, and start the session again");
	}
	if (make_adviser(session, &adviser, err) < 0)
		return -1;
	decide_path(adviser->rules->tree, resolved, &decision);
	/* What the policy itself grants can be given back after `revoke`. */
	if (!decision_may_read(&decision) && suggest_filter_is_other_sessions(&adviser->filter, resolved))
		return error_set(err, ERR_GRANT_OVERRULED, "%s is another session's", path);
	return 0;
}

static bool is_safe_to_propose(const struct grant_adviser *adviser, const char *path, bool write)
{
	_cleanup_free_ char *printable = text_printable(path);
	_cleanup_free_ char *resolved = root_resolve(path);
	_cleanup_strings_ struct strings secrets = {0};

	if (!text_equal(printable, path) || suggest_filter_reason(&adviser->filter, path, write) ||
	    secret_is_suspected(resolved) || suggest_filter_is_too_wide(&adviser->filter, path))
		return false;
	secrets_search(resolved, &secrets);
	return !secrets.count;
}

static bool would_open(const struct session *session, const char *path, struct question question,
		       const struct layout *layout)
{
	_cleanup_error_ struct error ignored = {0};
	_cleanup_rules_ struct rules *rules = NULL;
	_cleanup_spec_ struct spec amended = {0};
	_cleanup_walk_ struct walk walk = {0};

	if (amendments_add(&session->spec, (struct amendment){path, question.write ? "write" : "read"}, &amended,
			   &ignored) < 0 ||
	    session_check_change(session, &amended, &rules, &ignored) < 0)
		return false;
	/* With the mounts that a running sandbox has, which a grant does not change. */
	walk_open(&(struct path_context){rules, question.sandbox ? layout : NULL}, question.path, question.write,
		  &walk);
	return (!walk.error || walk.error == -EISDIR) && walk.state.mount_kind == ON_VIEW;
}

char *grant_adviser_command(const struct grant_adviser *adviser, struct question question)
{
	_cleanup_error_ struct error ignored = {0};
	_cleanup_attempt_ struct attempt now = {0};
	_cleanup_free_ char *path = NULL;

	if (!adviser || attempt_run(&adviser->session->spec, question, &now, &ignored) < 0 || !now.walk.error ||
	    (now.walk.error == -EISDIR && now.walk.state.decision.access == ACCESS_WRITE))
		return NULL;
	/* The target, if links were followed: the operator has to see what would open. */
	if (amendment_parse_path(now.walk.resolved, &path, &ignored) == 0 &&
	    is_safe_to_propose(adviser, path, question.write) &&
	    would_open(adviser->session, path, question, &now.layout)) {
		_cleanup_free_ char *word = text_shell_quote(path);

		return xasprintf("isoctl grant %s %s%s", adviser->session->id, word, question.write ? " --write" : "");
	}
	return NULL;
}
