#include "generation/process-scan.h"

#include "base/alloc.h"
#include "base/process.h"
#include "base/text.h"
#include "generation/cgroup.h"
#include "generation/supervisor-protocol.h"

static int refuse_liveness_unknown(const char *what, int cause, struct error *err)
{
	error_set_errno(err, ERR_GEN_REFUSED, cause, "cannot tell whether the session runs: %s", what);
	error_detail(err, "reason", json_string("liveness_unknown"));
	return -1;
}

static int add_if_alive(struct strings *list, const char *identity, struct error *err)
{
	int r = identity_check(identity);

	if (r == 0 && !strings_contain(list, identity))
		strings_add(list, identity);
	return r < 0 && r != -ESRCH ? refuse_liveness_unknown("a process cannot be examined", r, err) : 0;
}

static int add_pid_if_alive(struct strings *list, pid_t pid, struct error *err)
{
	struct identity identity;
	int r = pid ? identity_of(pid, &identity) : -ESRCH;

	if (r == -ENOENT || r == -ESRCH)
		return 0;
	return r < 0 ? refuse_liveness_unknown("a process cannot be examined", r, err)
		     : add_if_alive(list, identity.text, err);
}

static int scan_record(struct process_scan *scan, const json_t *record, struct error *err)
{
	const char *cgroup = json_get_string(record, "cgroup");
	int populated;

	/* After a reboot, another process may have the same pid and start time. */
	if (!text_equal(json_get_string(record, "boot_id"), scan->boot.text))
		return 0;
	if (add_if_alive(&scan->supervisors, json_get_string(record, "supervisor"), err) < 0 ||
	    add_if_alive(&scan->others, json_get_string(record, "process"), err) < 0)
		return -1;
	populated = cgroup ? cgroup_is_populated(cgroup) : -ENOENT;
	if (populated < 0)
		return populated == -ENOENT ? 0 : refuse_liveness_unknown(cgroup, populated, err);
	strings_add(&scan->cgroups, cgroup);
	scan->cgroup_populated |= populated;
	return 0;
}

static bool was_in_tmux(const json_t *record)
{
	return text_equal(json_get_string(record, "backend"), "tmux");
}

static int scan_panes(struct process_scan *scan, const char *id, struct error *err)
{
	_cleanup_free_ struct pane *panes = NULL;
	int count = tmux_list_panes(id, &panes, err);

	for (int i = 0; i < count; i++) {
		if (add_pid_if_alive(&scan->others, panes[i].pid, err) < 0)
			return -1;
		scan->has_recorded_pane |= text_equal(panes[i].target, json_get_string(scan->latest, "target")) &&
					   panes[i].pid == identity_pid(json_get_string(scan->latest, "supervisor"));
	}
	scan->in_tmux = count > 0;
	return count < 0 ? -1 : 0;
}

static bool needs_tmux_query(const json_t *record)
{
	_cleanup_free_ char *program = was_in_tmux(record) ? process_find("tmux") : NULL;

	/* An ended record must not make tmux a requirement: it may have been uninstalled since. */
	return was_in_tmux(record) && (program || generation_state(record) != RECORD_ENDED);
}

int scan_processes(struct registry *registry, const char *id, bool ask_tmux, struct process_scan *ret,
		   struct error *err)
{
	int lock_holder = supervisor_lock_holder(registry->dirs.runtime_dir, id);

	scan_clear(ret);
	if (lock_holder < 0)
		return refuse_liveness_unknown("its supervisor cannot be looked up", lock_holder, err);
	if (add_pid_if_alive(&ret->supervisors, lock_holder, err) < 0 || identity_of_boot(&ret->boot, err) < 0 ||
	    store_list_generations(registry->store, id, &ret->records, err) < 0)
		return -1;
	/* Include ended records: a caller may have passed --live no by mistake. */
	for (size_t i = 0; i < json_array_size(ret->records); i++) {
		ret->latest = json_array_get(ret->records, i);
		if (scan_record(ret, ret->latest, err) < 0)
			return -1;
	}
	return ask_tmux || needs_tmux_query(ret->latest) ? scan_panes(ret, id, err) : 0;
}

void scan_clear(struct process_scan *scan)
{
	json_decref(scan->records);
	strings_free(&scan->supervisors);
	strings_free(&scan->others);
	strings_free(&scan->cgroups);
	*scan = (struct process_scan){0};
}

bool scan_found_process(const struct process_scan *scan)
{
	return scan->supervisors.count || scan->others.count || scan->cgroup_populated;
}

static bool contains_recorded(const struct strings *list, const json_t *record, const char *key)
{
	return json_get_string(record, key) && strings_contain(list, json_get_string(record, key));
}

static bool latest_is_fully_alive(const struct process_scan *scan)
{
	return contains_recorded(&scan->supervisors, scan->latest, "supervisor") &&
	       contains_recorded(&scan->others, scan->latest, "process") &&
	       (scan->has_recorded_pane || !was_in_tmux(scan->latest));
}

bool scan_matches_latest_record(const struct process_scan *scan)
{
	return latest_is_fully_alive(scan) && scan->supervisors.count == 1 &&
	       (!scan->in_tmux || was_in_tmux(scan->latest));
}

bool scan_is_partly_gone(const struct process_scan *scan)
{
	return !latest_is_fully_alive(scan) && (contains_recorded(&scan->supervisors, scan->latest, "supervisor") ||
						contains_recorded(&scan->others, scan->latest, "process"));
}

bool scan_includes_caller(const struct process_scan *scan)
{
	struct identity identity;

	for (pid_t pid = getpid(); pid > 0 && identity_of(pid, &identity) == 0; pid = identity_parent(pid))
		if (strings_contain(&scan->supervisors, identity.text) || strings_contain(&scan->others, identity.text))
			return true;
	return false;
}

int scan_check_not_external(const struct process_scan *scan, const char *id, struct error *err)
{
	if (scan_found_process(scan) || generation_state(scan->latest) != RECORD_COMMITTED ||
	    generation_liveness(scan->latest, scan->boot.text) != LIVE_UNKNOWN)
		return 0;
	refuse_liveness_unknown("another program started it", 0, err);
	return error_hint(err, "end %s there, and then run isoctl gen clear %s --live no",
			  json_get_string(scan->latest, "target"), id);
}
