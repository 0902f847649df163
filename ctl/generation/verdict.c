#include "generation/verdict.h"

static struct verdict replace(const char *reason, const char *meaning)
{
	return (struct verdict){ACTION_REPLACE, reason, meaning};
}

/* For the cases where killing the process would make nothing safer. */
static struct verdict replace_if_allowed(const struct generation_facts *facts, const char *reason, const char *meaning)
{
	return (struct verdict){facts->may_replace ? ACTION_REPLACE : ACTION_REFUSE, reason, meaning};
}

static struct verdict decide_committed(const struct generation_facts *facts)
{
	if (!facts->same_process)
		return replace("other_process", "the record is that of another process");
	if (facts->isolated != facts->want_isolated)
		return replace("isolation_differs",
			       facts->isolated ? "the process is isolated" : "the process is not isolated");
	if (facts->isolated && facts->digest == DIGEST_SUPERSEDED)
		return replace_if_allowed(facts, "policy_superseded", "isoctl update has since replaced this policy");
	if (facts->isolated && facts->digest != DIGEST_SAME)
		return replace("policy_differs", "the process has another policy");
	if (!facts->launcher_approved)
		return replace("launcher_not_approved", "the launcher that started the process is no longer approved");
	if (facts->isolated && facts->view == LIVE_UNKNOWN)
		return (struct verdict){ACTION_REFUSE, "view_unknown", "the server of its view does not answer"};
	if (facts->isolated && facts->view == LIVE_NO)
		return replace("view_gone", "the view that the process was started in is not open");
	return (struct verdict){ACTION_REATTACH, "matches", "the process was started as it is asked for now"};
}

struct verdict generation_decide(const struct generation_facts *facts)
{
	if (facts->live == LIVE_UNKNOWN)
		return (struct verdict){ACTION_REFUSE, "liveness_unknown", "it is not known whether a process runs"};
	if (facts->live == LIVE_NO)
		return (struct verdict){ACTION_SPAWN, "gone", "no process runs"};
	if (facts->record == RECORD_COMMITTED)
		return decide_committed(facts);
	if (facts->record == RECORD_PENDING)
		return replace("pending", "the latest start was never committed");
	if (facts->record == RECORD_ENDED)
		return replace("ended", "a process runs although its record has ended");
	if (facts->want_isolated)
		return replace("no_record", "a process runs that has no record");
	return replace_if_allowed(facts, "no_record", "a process runs that has no record");
}

const char *action_name(enum action action)
{
	static const char *const names[] = {"refuse", "spawn", "replace", "reattach"};

	return names[action];
}
