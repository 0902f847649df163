/*
 * Finds every live process of a session, from the generation records, the supervisor lock, the cgroups and tmux. If one
 * of these cannot be read the scan fails with GEN_REFUSED; it never assumes that the process is gone.
 */
#pragma once

#include "base/identity.h"
#include "generation/generation.h"
#include "generation/tmux.h"

struct process_scan {
	struct identity boot;
	json_t *records;
	const json_t *latest; /* NULL if there is none */
	/* Identities (base/identity.h) of live processes. `others` are commands and the processes of tmux panes. */
	struct strings supervisors, others;
	struct strings cgroups; /* paths of those that exist, populated or not */
	bool cgroup_populated;
	bool in_tmux;           /* tmux has a session of this name, even if all its panes are dead */
	bool has_recorded_pane; /* that session has the latest record's pane, running the recorded supervisor */
};

#define _cleanup_process_scan_ _cleanup_(scan_clear)

/* `ret` is {0} or an earlier scan. tmux is queried if `ask_tmux`, or if the latest record's backend is tmux. */
int scan_processes(struct registry *registry, const char *id, bool ask_tmux, struct process_scan *ret,
		   struct error *err);
void scan_clear(struct process_scan *scan);

bool scan_found_process(const struct process_scan *scan);
/*
 * Whether the latest record's process and supervisor are alive, in the recorded pane if any, with no other supervisor.
 */
bool scan_matches_latest_record(const struct process_scan *scan);
/* Whether only some of the latest record's process, supervisor and pane are left, as happens while they exit. */
bool scan_is_partly_gone(const struct process_scan *scan);
/* Whether the calling process is or descends from one that was found, and so would be killed with it. */
bool scan_includes_caller(const struct process_scan *scan);
/*
 * GEN_REFUSED if another program started the latest generation (`gen commit`), so that isoview cannot find its process.
 */
int scan_check_not_external(const struct process_scan *scan, const char *id, struct error *err);
