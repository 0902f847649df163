/* The rules of "private". */
#include "base/alloc.h"
#include "base/path.h"
#include "rules/place.h"

/* Programs save a file under a name like these, and rename it. */
static void place_temporaries(struct rules *rules, const struct position *file)
{
	const struct rule model = {RULE_PRIVATE, "private", .for_temporaries = true,
				   .only_new = rules->tree->shows_existence};
	_cleanup_strings_ struct strings patterns = {0};

	temporary_name_patterns(file, &patterns);
	for (size_t i = 0; i < patterns.count; i++)
		place_pattern(rules, &model, patterns.items[i], patterns.items[i]);
}

void place_private(struct rules *rules)
{
	json_t *entry;
	size_t i;

	json_array_foreach (json_object_get(rules->spec.policy, "private"), i, entry) {
		const struct rule model = {RULE_PRIVATE, "private", .only_new = json_get_bool(entry, "only_new"),
					   .prefers_native = json_get_bool(entry, "native")};
		struct position *end = place_for_session(rules, &model, policy_entry_path(entry))->end;

		/* bubblewrap opens the mount's source by name, so the session may put no link there or above. */
		if (model.prefers_native)
			MARK_UPWARDS(end, leads_to_restriction);
		if (!model.only_new && end->host == HOST_OTHER)
			place_temporaries(rules, end);
	}
}
