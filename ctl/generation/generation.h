/*
 * A generation is the record in state.db of how one long-lived process of a session was started. It is written to disk
 * as "pending" before anything starts. Only the holder of the latest pending record's nonce can commit it. Each change
 * is one transaction that checks its own precondition, so none of these functions needs a lock.
 */
#pragma once

#include "generation/verdict.h"
#include "pin/pin.h"
#include "session/session.h"
#include "store/generations.h"

/* How the caller asks for the session's process to run. It is compared with the latest record. */
struct desired_process {
	const char *id;
	struct spec spec; /* holds an empty policy unless `isolated` */
	bool isolated;
	bool may_replace;          /* --replace */
	const char *pin;           /* the name given with --launcher, or NULL */
	struct launcher *launcher; /* NULL until desired_process_open_launcher() */
};

#define _cleanup_desired_process_ _cleanup_(desired_process_clear)

static inline void desired_process_clear(struct desired_process *desired)
{
	spec_clear(&desired->spec);
	launcher_freep(&desired->launcher);
}

/*
 * Verifies the pinned launcher. Call it before killing a process or beginning a generation, but not before a reattach:
 * a process that already runs does not depend on the file that is installed now.
 */
static inline int desired_process_open_launcher(struct store *store, struct desired_process *desired, struct error *err)
{
	return desired->pin ? pin_open(store, desired->pin, &desired->launcher, err) : 0;
}

/* Each of these accepts a NULL `record`, for a session that has no generation. */
enum record_state generation_state(const json_t *record);
json_int_t generation_number(const json_t *record);
/*
 * Whether the record's process and supervisor are both alive. LIVE_UNKNOWN if /proc cannot be read, or if the record is
 * from this boot and names no process.
 */
enum liveness generation_liveness(const json_t *record, const char *boot_id);
/* Whether `seen`, from generation_liveness(), means that the record names a process which could not be examined. */
bool generation_liveness_unknown(const json_t *record, enum liveness seen);
/* Whether the record is for the live process that the caller knows as `target`. */
bool generation_is_for(const json_t *record, const char *target, const char *boot_id);

/* Collects the remaining generation_facts for the latest record, and calls generation_decide(). Changes nothing. */
int generation_judge(struct registry *registry, const struct desired_process *desired, const json_t *record,
		     enum liveness live, bool same_process, struct verdict *ret, struct error *err);

/*
 * Ends generation number `after` with `end_reason`, and returns a new, pending record. GEN_FENCED if `after` is not the
 * latest. `extra` is NULL or {"backend","log_file"}.
 *
 * `saw_pending` says that `after` was still pending when the caller searched for its process. If it has been committed
 * since, the caller may have missed that process, so this is GEN_FENCED unless the process is known to be gone.
 */
int generation_begin(struct registry *registry, const struct desired_process *desired, json_int_t after,
		     bool saw_pending, const char *end_reason, json_t *extra, json_t **ret_record, struct error *err);

/* What a commit presents and records. All but the nonce may be NULL. */
struct commit_request {
	const char *nonce;
	const char *digest; /* of the policy in force; must equal the record's */
	const char *target;
	const char *process, *supervisor; /* identities (base/identity.h) */
	const char *cgroup;
	/* The launcher that runs. If `digest` is set and the record names a launcher, it must be that one. */
	const char *launcher, *launcher_digest;
};

/* The record that generation_commit() would commit, or GEN_FENCED. */
int generation_find_pending(struct store *store, const char *id, const struct commit_request *request,
			    json_t **ret_record, struct error *err);
int generation_commit(struct registry *registry, const char *id, const struct commit_request *request,
		      json_t **ret_record, struct error *err);
/*
 * Commits with the identities of `process`, which is about to exec the command, and of `supervisor`. If `session` is
 * open, the caller must hold its lock.
 */
int generation_commit_process(struct session *session, struct commit_request request, pid_t process, pid_t supervisor,
			      struct error *err);
/* Polls until the record with this nonce is committed. GEN_TIMEOUT if it is still pending after `timeout`. */
int generation_wait(struct store *store, const char *id, const char *nonce, int64_t timeout, json_t **ret_record,
		    struct error *err);
/* store_end_generation() in a durable transaction of its own. */
int generation_end(struct store *store, const char *id, const char *nonce, const char *reason, int status,
		   struct error *err);

/* The output of `isoctl gen list --json`. It holds no nonce. */
int generation_list(struct store *store, const char *id, json_t **ret_list, struct error *err);
