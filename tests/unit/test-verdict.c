/* generation_decide() against the state table, for every combination of record, request and probe. */
#include "generation/verdict.h"
#include "runner.h"

enum column {
	LIVE,
	RECORD,
	SAME_PROCESS,
	ISOLATED,
	WANT_ISOLATED,
	DIGEST,
	VIEW,
	APPROVED,
	MAY_REPLACE,
	COLUMNS
};

#define ANY (-1)
#define COMBINATIONS (3 * 4 * 2 * 2 * 2 * 3 * 3 * 2 * 2)

static const int choices[COLUMNS] = {3, 4, 2, 2, 2, 3, 3, 2, 2};

/* No two rows overlap, so the table does not share the function's order of checks. */
/* clang-format off */
static const struct {
	int when[COLUMNS];
	const char *action, *reason;
} table[] = {
	{{LIVE_NO,      ANY,              ANY, ANY, ANY, ANY,               ANY,          ANY, ANY}, "spawn", "gone"},
	{{LIVE_UNKNOWN, ANY,              ANY, ANY, ANY, ANY,               ANY,          ANY, ANY}, "refuse", "liveness_unknown"},
	{{LIVE_YES,     RECORD_NONE,      ANY, ANY, 1,   ANY,               ANY,          ANY, ANY}, "replace", "no_record"},
	{{LIVE_YES,     RECORD_NONE,      ANY, ANY, 0,   ANY,               ANY,          ANY, 0},   "refuse", "no_record"},
	{{LIVE_YES,     RECORD_NONE,      ANY, ANY, 0,   ANY,               ANY,          ANY, 1},   "replace", "no_record"},
	{{LIVE_YES,     RECORD_PENDING,   ANY, ANY, ANY, ANY,               ANY,          ANY, ANY}, "replace", "pending"},
	{{LIVE_YES,     RECORD_ENDED,     ANY, ANY, ANY, ANY,               ANY,          ANY, ANY}, "replace", "ended"},
	{{LIVE_YES,     RECORD_COMMITTED, 0,   ANY, ANY, ANY,               ANY,          ANY, ANY}, "replace", "other_process"},
	{{LIVE_YES,     RECORD_COMMITTED, 1,   0,   1,   ANY,               ANY,          ANY, ANY}, "replace", "isolation_differs"},
	{{LIVE_YES,     RECORD_COMMITTED, 1,   1,   0,   ANY,               ANY,          ANY, ANY}, "replace", "isolation_differs"},
	{{LIVE_YES,     RECORD_COMMITTED, 1,   0,   0,   ANY,               ANY,          1,   ANY}, "reattach", "matches"},
	{{LIVE_YES,     RECORD_COMMITTED, 1,   0,   0,   ANY,               ANY,          0,   ANY}, "replace", "launcher_not_approved"},
	{{LIVE_YES,     RECORD_COMMITTED, 1,   1,   1,   DIGEST_DIFFERS,    ANY,          ANY, ANY}, "replace", "policy_differs"},
	{{LIVE_YES,     RECORD_COMMITTED, 1,   1,   1,   DIGEST_SUPERSEDED, ANY,          ANY, 0},   "refuse", "policy_superseded"},
	{{LIVE_YES,     RECORD_COMMITTED, 1,   1,   1,   DIGEST_SUPERSEDED, ANY,          ANY, 1},   "replace", "policy_superseded"},
	{{LIVE_YES,     RECORD_COMMITTED, 1,   1,   1,   DIGEST_SAME,       ANY,          0,   ANY}, "replace", "launcher_not_approved"},
	{{LIVE_YES,     RECORD_COMMITTED, 1,   1,   1,   DIGEST_SAME,       LIVE_NO,      1,   ANY}, "replace", "view_gone"},
	{{LIVE_YES,     RECORD_COMMITTED, 1,   1,   1,   DIGEST_SAME,       LIVE_UNKNOWN, 1,   ANY}, "refuse", "view_unknown"},
	{{LIVE_YES,     RECORD_COMMITTED, 1,   1,   1,   DIGEST_SAME,       LIVE_YES,     1,   ANY}, "reattach", "matches"},
};
/* clang-format on */

static struct generation_facts combination(int number, int ret_values[COLUMNS])
{
	for (int column = 0; column < COLUMNS; number /= choices[column++])
		ret_values[column] = number % choices[column];
	return (struct generation_facts){
		.live = (enum liveness)ret_values[LIVE],
		.record = (enum record_state)ret_values[RECORD],
		.same_process = ret_values[SAME_PROCESS],
		.isolated = ret_values[ISOLATED],
		.want_isolated = ret_values[WANT_ISOLATED],
		.digest = (enum digest_match)ret_values[DIGEST],
		.view = (enum liveness)ret_values[VIEW],
		.launcher_approved = ret_values[APPROVED],
		.may_replace = ret_values[MAY_REPLACE],
	};
}

static bool row_applies(size_t row, const int values[COLUMNS])
{
	for (int column = 0; column < COLUMNS; column++)
		if (table[row].when[column] != ANY && table[row].when[column] != values[column])
			return false;
	return true;
}

START_TEST(each_row_holds_wherever_it_applies)
{
	for (int number = 0, values[COLUMNS]; number < COMBINATIONS; number++) {
		struct generation_facts facts = combination(number, values);
		struct verdict verdict = generation_decide(&facts);

		if (!row_applies((size_t)_i, values))
			continue;
		ck_assert_str_eq(action_name(verdict.action), table[_i].action);
		ck_assert_str_eq(verdict.reason, table[_i].reason);
	}
}
END_TEST

START_TEST(each_combination_has_exactly_one_row)
{
	for (int number = 0, values[COLUMNS]; number < COMBINATIONS; number++) {
		int rows = 0;

		combination(number, values);
		for (size_t row = 0; row < COUNT_OF(table); row++)
			rows += row_applies(row, values);
		ck_assert_msg(rows == 1, "combination %d has %d rows", number, rows);
	}
}
END_TEST

void add_tests(TCase *tests)
{
	add_table(tests, each_row_holds_wherever_it_applies, table);
	tcase_add_test(tests, each_combination_has_exactly_one_row);
}
