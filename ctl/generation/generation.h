/*
 * A generation is the stored proof of how a long-lived process was started. It is pending, and on disk, before anything
 * starts; only the holder of the latest pending record's nonce can commit it; and each change is one transaction that
 * checks its own precondition, so none of these functions needs a lock.
 */
#pragma once

#include "generation/verdict.h"
#include "pin/pin.h"
#include "session/session.h"
#include "store/generations.h"

/* What a caller asks a session's process to be. */
struct want {
	const char *id;
	struct spec spec; /* of an empty policy unless it is `isolated` */
	bool isolated;
	bool may_replace;
	const char *pin;           /* NULL for none */
	struct launcher *launcher; /* NULL until want_open_launcher() */
};

#define _cleanup_want_ _cleanup_(want_clear)

static inline void want_clear(struct want *want)
{
	spec_clear(&want->spec);
	launcher_freep(&want->launcher);
}

/* Before anything is killed or begun, but not before a reattach: what runs does not depend on what is installed. */
static inline int want_open_launcher(struct store *store, struct want *want, struct error *err)
{
	return want->pin ? pin_open(store, want->pin, &want->launcher, err) : 0;
}

/* Each of these takes NULL for no record. */
enum record_state generation_state(const json_t *record);
json_int_t generation_number(const json_t *record);
/* Whether the record's process and supervisor both run. LIVE_UNKNOWN too if it names none, and is of this boot. */
enum liveness generation_process(const json_t *record, const char *boot_id);
/* Whether `seen`, from generation_process(), is a failed look at a process that the record names. */
bool generation_is_obscure(const json_t *record, enum liveness seen);
/* Whether the record is for the live process that the caller knows as `target`. */
bool generation_is_for(const json_t *record, const char *target, const char *boot_id);

/* Gathers the remaining facts about the latest record, and decides. It changes nothing. */
int generation_judge(struct registry *registry, const struct want *want, const json_t *record, enum liveness live,
		     bool same_process, struct verdict *ret, struct error *err);

/*
 * If `after` is the latest generation, ends it with `end_reason` and returns a new, pending record. `extra` is NULL or
 * {"backend","log_file"}. `saw_pending` says that the caller looked for its process while it was pending: if it has
 * been committed since, and that process may run, this is GEN_FENCED.
 */
int generation_begin(struct registry *registry, const struct want *want, json_int_t after, bool saw_pending,
		     const char *end_reason, json_t *extra, json_t **ret_record, struct error *err);

/* All but the nonce may be NULL. */
struct proof {
	const char *nonce;
	const char *digest; /* of the policy that is in force, which must be the record's */
	const char *target;
	const char *process, *supervisor; /* identity.h */
	const char *cgroup;
	const char *launcher,
		*launcher_digest; /* what runs; with a `digest`, it must be the record's, if that has one */
};

/* The record that generation_commit() would commit, or GEN_FENCED. */
int generation_find_pending(struct store *store, const char *id, const struct proof *proof, json_t **ret_record,
			    struct error *err);
int generation_commit(struct registry *registry, const char *id, const struct proof *proof, json_t **ret_record,
		      struct error *err);
/* For a process that is about to become the command. A `session` that is open must be locked. */
int generation_commit_process(struct session *session, struct proof proof, pid_t process, pid_t supervisor,
			      struct error *err);
int generation_wait(struct store *store, const char *id, const char *nonce, int64_t timeout, json_t **ret_record,
		    struct error *err);
/* store_end_generation(), durably. */
int generation_end(struct store *store, const char *id, const char *nonce, const char *reason, int status,
		   struct error *err);

/* The output of `isoctl gen list --json`. It holds no nonce. */
int generation_list(struct store *store, const char *id, json_t **ret_list, struct error *err);
