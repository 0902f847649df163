#include "generation/survey.h"

#include "base/alloc.h"
#include "base/process.h"
#include "base/text.h"
#include "generation/cgroup.h"
#include "generation/order.h"

static int cannot_tell(const char *what, int cause, struct error *err)
{
	error_set_errno(err, ERR_GEN_REFUSED, cause, "cannot tell whether the session runs: %s", what);
	error_detail(err, "reason", json_string("liveness_unknown"));
	return -1;
}

static int note_process(struct strings *list, const char *identity, struct error *err)
{
	int r = identity_check(identity);

	if (r == 0 && !strings_contain(list, identity))
		strings_add(list, identity);
	return r < 0 && r != -ESRCH ? cannot_tell("a process cannot be examined", r, err) : 0;
}

static int note_pid(struct strings *list, pid_t pid, struct error *err)
{
	struct identity identity;
	int r = pid ? identity_of(pid, &identity) : -ESRCH;

	if (r == -ENOENT || r == -ESRCH)
		return 0;
	return r < 0 ? cannot_tell("a process cannot be examined", r, err) : note_process(list, identity.text, err);
}

static int note_record(struct survey *survey, const json_t *record, struct error *err)
{
	const char *cgroup = json_get_string(record, "cgroup");
	int populated;

	/* After a reboot, another process may have the same pid and start time. */
	if (!text_equal(json_get_string(record, "boot_id"), survey->boot.text))
		return 0;
	if (note_process(&survey->supervisors, json_get_string(record, "supervisor"), err) < 0 ||
	    note_process(&survey->others, json_get_string(record, "process"), err) < 0)
		return -1;
	populated = cgroup ? cgroup_is_populated(cgroup) : -ENOENT;
	if (populated < 0)
		return populated == -ENOENT ? 0 : cannot_tell(cgroup, populated, err);
	strings_add(&survey->cgroups, cgroup);
	survey->populated |= populated;
	return 0;
}

static bool was_in_tmux(const json_t *record)
{
	return text_equal(json_get_string(record, "backend"), "tmux");
}

static int note_panes(struct survey *survey, const char *id, struct error *err)
{
	_cleanup_free_ struct pane *panes = NULL;
	int count = tmux_list_panes(id, &panes, err);

	for (int i = 0; i < count; i++) {
		if (note_pid(&survey->others, panes[i].pid, err) < 0)
			return -1;
		survey->holds_pane |= text_equal(panes[i].target, json_get_string(survey->latest, "target")) &&
				      panes[i].pid == identity_pid(json_get_string(survey->latest, "supervisor"));
	}
	survey->in_tmux = count > 0;
	return count < 0 ? -1 : 0;
}

static bool points_to_tmux(const json_t *record)
{
	_cleanup_free_ char *program = was_in_tmux(record) ? process_find("tmux") : NULL;

	/* A record that has ended must not keep a machine from ever doing without tmux. */
	return was_in_tmux(record) && (program || generation_state(record) != RECORD_ENDED);
}

int survey_take(struct registry *registry, const char *id, bool ask_tmux, struct survey *ret, struct error *err)
{
	int claimant = order_find_claimant(registry->places.runtime_dir, id);

	survey_clear(ret);
	if (claimant < 0)
		return cannot_tell("its supervisor cannot be looked up", claimant, err);
	if (note_pid(&ret->supervisors, claimant, err) < 0 || identity_of_boot(&ret->boot, err) < 0 ||
	    store_list_generations(registry->store, id, &ret->records, err) < 0)
		return -1;
	/* Those that have ended too: a caller may have said --live no by mistake. */
	for (size_t i = 0; i < json_array_size(ret->records); i++) {
		ret->latest = json_array_get(ret->records, i);
		if (note_record(ret, ret->latest, err) < 0)
			return -1;
	}
	return ask_tmux || points_to_tmux(ret->latest) ? note_panes(ret, id, err) : 0;
}

void survey_clear(struct survey *survey)
{
	json_decref(survey->records);
	strings_free(&survey->supervisors);
	strings_free(&survey->others);
	strings_free(&survey->cgroups);
	*survey = (struct survey){0};
}

bool survey_found_process(const struct survey *survey)
{
	return survey->supervisors.count || survey->others.count || survey->populated;
}

static bool has(const struct strings *list, const json_t *record, const char *key)
{
	return json_get_string(record, key) && strings_contain(list, json_get_string(record, key));
}

static bool is_whole(const struct survey *survey)
{
	return has(&survey->supervisors, survey->latest, "supervisor") &&
	       has(&survey->others, survey->latest, "process") && (survey->holds_pane || !was_in_tmux(survey->latest));
}

bool survey_is_proved(const struct survey *survey)
{
	return is_whole(survey) && survey->supervisors.count == 1 && (!survey->in_tmux || was_in_tmux(survey->latest));
}

bool survey_is_changing(const struct survey *survey)
{
	return !is_whole(survey) && (has(&survey->supervisors, survey->latest, "supervisor") ||
				     has(&survey->others, survey->latest, "process"));
}

bool survey_holds_caller(const struct survey *survey)
{
	struct identity identity;

	for (pid_t pid = getpid(); pid > 0 && identity_of(pid, &identity) == 0; pid = identity_parent(pid))
		if (strings_contain(&survey->supervisors, identity.text) ||
		    strings_contain(&survey->others, identity.text))
			return true;
	return false;
}

int survey_check_own(const struct survey *survey, const char *id, struct error *err)
{
	if (survey_found_process(survey) || generation_state(survey->latest) != RECORD_COMMITTED ||
	    generation_process(survey->latest, survey->boot.text) != LIVE_UNKNOWN)
		return 0;
	cannot_tell("another program started it", 0, err);
	return error_hint(err, "end %s there, and then run isoctl gen clear %s --live no",
			  json_get_string(survey->latest, "target"), id);
}
