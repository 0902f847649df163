#include "diagnose/cause.h"

#include "access/existence.h"
#include "access/spelling.h"
#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"

void cause_clear(struct cause *cause)
{
	free(cause->text);
	free(cause->hint);
	*cause = (struct cause){0};
}

static const char *say_allowed(const struct path_state *state)
{
	if (state->mount_kind == ON_BIND)
		return state->in_native_grant ? "is in a native directory, which the sandbox mounts outside the view"
					      : "is in a bind, which the sandbox mounts outside the view";
	if (state->mount_kind != ON_VIEW)
		return "is the sandbox's own, and not the host's";
	if (decision_is_private(&state->decision))
		return state->type ? "is private: it is the session's own, and not the host's"
				   : "is private: it can be created, and the host will not have it";
	if (state->decision.approved && S_ISREG(state->type))
		return "is granted, and has the approved digest";
	if (!state->type)
		return "does not exist, and can be created";
	if (S_ISFIFO(state->type))
		return "is a FIFO; its other end has to be in the same view";
	if (state->entry.synthetic == SYNTHETIC_PROJECTION)
		return "is a read-only copy of this session's part of the shared store";
	if (state->decision.access == ACCESS_ANCESTOR)
		return "is on the way to a grant, and lists only what leads to one";
	return rule_is(state->decision.rule, RULE_INFO) ? "is made up by the view" : "is granted";
}

static bool in_file_type(const struct attempt *attempt, struct cause *ret)
{
	const struct walk *walk = &attempt->walk;
	const char *stop = walk->stop;

	if (walk->store_fault)
		return cause_set(ret, xasprintf("the shared store %s cannot be used: %s", stop, walk->store_fault),
				 "repair the store on the host, or correct \"session_db\"");
	if (walk->error == -EISDIR)
		return cause_set(ret, xasprintf("%s is a directory, which cannot be opened for writing", stop),
				 "ask about a file in it; the file need not exist");
	if (walk->error == -ENXIO)
		return cause_set(ret, xasprintf("%s is a socket, which cannot be opened", stop),
				 walk->state.mount_kind == ON_BIND ? "connect to it"
								   : "to connect to it, list it in \"bind\"");
	if (S_ISCHR(walk->state.type) || S_ISBLK(walk->state.type))
		return walk->reason == REASON_RESERVED &&
		       cause_set(ret, xasprintf("%s is a device node, and those never open", stop),
				 "no policy allows it; a sandbox has null, zero, random and its terminal in /dev");
	return false;
}

static void say_missing(const struct walk *walk, struct cause *ret)
{
	const char *stop = walk->stop;

	if (walk->error == -ELOOP)
		cause_set(ret, xasprintf("the links at %s form a loop, or are more than 40", stop),
			  "correct the links");
	else if (walk->error == -ENOTDIR)
		cause_set(ret, xasprintf("%s is not a directory", stop), "correct the path");
	else if (walk->error != -ENOENT)
		cause_set(ret, xasprintf("the path cannot be looked up: %s", strerror(-walk->error)),
			  "correct the path");
	else if (walk->state.mount_kind == ON_TMPFS)
		cause_set(ret, xasprintf("%s is in a scratch directory, which starts empty", stop),
			  "it is there once the session has made it; explain does not look into a running sandbox");
	else if (decision_is_missing_on_host(&walk->state.decision))
		cause_set(ret, xasprintf("%s does not exist on the host, and no grant covers it", stop),
			  "correct the path; once it exists, it needs a grant");
	else if (decision_is_private(&walk->state.decision) && access(stop, F_OK) == 0)
		cause_set(ret,
			  xasprintf("%s is private, so the host's file is not shown, and the session has made none",
				    stop),
			  "for the host's file, add a deeper path than the private one to \"read\"");
	else if (decision_is_private(&walk->state.decision))
		cause_set(ret, xasprintf("%s is private, and the session has not made it", stop),
			  "the session can create it; the policy needs no change");
	else if (path_covers(INFO_DIRECTORY, stop))
		cause_set(ret, xasprintf("the view makes up no %s", stop), "list " INFO_DIRECTORY " for what it holds");
	else
		cause_set(ret, xasprintf("%s is granted, but is missing on the host", stop),
			  "create it, or correct the path; the policy needs no change");
}

/* The file whose mode bits are in the way: the one reached, or else the nearest above it that the host shows. */
static void say_host_permissions(const struct walk *walk, struct cause *ret)
{
	_cleanup_free_ char *path = xstrdup(walk->stop);
	struct stat st = {0};

	while (lstat(path, &st) < 0 && path[1]) {
		char *parent = path_parent(path);

		free(path);
		path = parent;
	}
	cause_set(
		ret,
		xasprintf("the policy allows it, but the host's permissions do not: %s has mode %04o and owner %u:%u%s",
			  path, st.st_mode & ALLPERMS, st.st_uid, st.st_gid,
			  walk->error == -EROFS ? ", on a read-only filesystem" : ""),
		"give the session's user access to it on the host; the policy needs no change");
}

static void say_no_grant(const struct attempt *attempt, struct cause *ret)
{
	const struct walk *walk = &attempt->walk;
	const struct rule *rule = walk->state.decision.rule;
	const struct walk_link *link = walk_granted_link(walk);

	if (rule_is_native(rule))
		cause_set(ret,
			  xasprintf("%s is mounted by a sandbox, and is not in the view itself", rule_pattern(rule)),
			  "reach it from isoctl run; explain --in sandbox answers for that");
	else if (link)
		cause_set(ret,
			  xasprintf("the link %s leaves %s %s, and no grant covers its target, %s", link->path,
				    rule_is_from_manifest(link->grant) ? "the skill" : "the grant",
				    rule_pattern(link->grant), walk->resolved),
			  NULL);
	else if (walk->state.decision.access == ACCESS_PASSAGE)
		cause_set(ret, xasprintf("%s is in no grant: it can be passed through, but not listed", walk->stop),
			  NULL);
	else if (walk->state.mount_kind == ON_TMPFS)
		cause_set(ret, xasprintf("no grant covers %s, so the sandbox's own directory hides it", walk->stop),
			  NULL);
	else if (walk->state.decision.only_new_rule)
		cause_set(ret,
			  xasprintf("no grant covers %s; \"private: %s\" has \"only_new\", and the host has this name",
				    walk->stop, rule_pattern(walk->state.decision.only_new_rule)),
			  NULL);
	else
		cause_set(ret, xasprintf("no grant covers %s", walk->stop), NULL);
}

static void say_read_only(const struct walk *walk, struct cause *ret)
{
	const struct rule *rule = walk->state.decision.rule;
	const char *hint = NULL;

	if (walk->state.mount_kind == ON_BIND && !walk->state.in_native_grant)
		hint = "give the bind \"write\": true";
	else if (rule_is(rule, RULE_PROJECTION))
		hint = "a shared store cannot be written; mode \"private\" gives a session a database of its own";
	else if (walk->state.decision.verified)
		hint = "no grant lets a session write a verified skill; give it a directory outside the skill";
	else if (rule_is(rule, RULE_INFO) || text_equal(rule_key(rule), "manifest"))
		hint = "no policy lets a session write it";
	cause_set(ret, xasprintf("%s is granted for reading only", walk->stop), hint);
}

static void say_other_session(const struct walk *walk, struct cause *ret)
{
	const char *key = rule_key(walk->state.decision.rule);

	cause_set(ret,
		  text_equal(key, "manifest")
			  ? xasprintf("%s has the name of another session's manifest", walk->stop)
			  : xasprintf("%s has the name of another session's file, going by \"%s\"", walk->stop, key),
		  "check the session's id; only a rule that names this very path would open it");
}

static void say_refused(const struct attempt *attempt, struct cause *ret)
{
	const struct walk *walk = &attempt->walk;

	if (walk->reason == REASON_MISSING)
		say_missing(walk, ret);
	else if (walk->reason == REASON_HOST_PERMISSIONS)
		say_host_permissions(walk, ret);
	else if (walk->reason == REASON_NO_GRANT)
		say_no_grant(attempt, ret);
	else if (walk->reason == REASON_READ_ONLY)
		say_read_only(walk, ret);
	else if (walk->reason == REASON_OTHER_SESSION)
		say_other_session(walk, ret);
	else if (decision_is_other_spelling(&walk->state.decision))
		cause_set(ret,
			  xasprintf("the host ignores letter case at %s, so it could be a name that a rule restricts, "
				    "or another session's",
				    walk->stop),
			  "spell it as the policy and the host do; give sessions ids that differ in more than case");
	else if (walk->reason == REASON_RESERVED)
		cause_set(ret,
			  xasprintf("%s is reserved: isoview's own files and the kernel's are never passed on",
				    walk->stop),
			  "no policy allows it");
	else
		cause_set(ret,
			  xasprintf("%s is under %s rule", walk->stop,
				    walk->reason == REASON_DENY_RULE ? "a deny" : "an absent"),
			  NULL);
}

void cause_find(const struct attempt *attempt, struct cause *ret)
{
	const struct walk *walk = &attempt->walk;

	if (cause_in_manifest(attempt, ret) || cause_in_digests(attempt, ret))
		return;
	if (!walk->error && walk->state.mount_kind == ON_BIND &&
	    !text_equal(walk->state.mount->source, walk->state.mount->path))
		cause_set(ret,
			  xasprintf("%s is in a bind of %s, which the sandbox mounts outside the view", walk->stop,
				    walk->state.mount->source),
			  NULL);
	else if (!walk->error)
		cause_set(ret, xasprintf("%s %s", walk->stop, say_allowed(&walk->state)), NULL);
	else if (!in_file_type(attempt, ret) && !cause_in_skills(attempt, ret))
		say_refused(attempt, ret);
}
