#include "store/prune.h"

#include "base/clock.h"
#include "store/query.h"

/* The sessions that may be deleted. ?1 is the cut-off time. Any new reason to keep a session belongs here. */
/* clang-format off */
#define PRUNABLE \
	"state = 'closed' AND closed_ms <= ?1 " \
	"AND NOT EXISTS (SELECT 1 FROM generations WHERE session = id AND (ended_ms IS NULL OR ended_ms > ?1)) " \
	"AND id NOT IN (SELECT session FROM handoffs WHERE handoffs.state != 'collected') "
/* clang-format on */

static int prune(struct store *store, json_int_t before_ms, bool dry_run, json_t **ret_sessions, struct error *err)
{
	_cleanup_json_ json_t *parameters = json_pack("[I]", before_ms);

	if (store_query(store,
			"SELECT id AS session, " SQL_TIME("closed_ms") " AS closed_at FROM sessions WHERE " PRUNABLE
								       "ORDER BY id",
			json_incref(parameters), ret_sessions, err) < 0)
		return -1;
	return dry_run ? 0 : store_query(store, "DELETE FROM sessions WHERE " PRUNABLE, TAKE(parameters), NULL, err);
}

int store_prune(struct store *store, int64_t age_ms, bool dry_run, json_t **ret_sessions, struct error *err)
{
	/* One transaction, so that exactly the reported sessions are deleted, and one that reopens meanwhile stays. */
	if (store_begin(store, false, err) < 0)
		return -1;
	return store_end(store, prune(store, clock_wall() / MILLISECOND - age_ms, dry_run, ret_sessions, err), err);
}
