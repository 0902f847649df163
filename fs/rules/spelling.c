/* What access/spelling.h needs of the tree. */
#include "access/spelling.h"

#include <fcntl.h>

#include "base/case.h"
#include "base/text.h"
#include "rules/place.h"

void place_folded_names(struct position *parent)
{
	struct position *lists[] = {parent->names, parent->patterns, parent->any_depth};

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		for (struct position *child = lists[i]; child; child = child->sibling) {
			if (position_restricts(child))
				position_set_folded_name(child, *child->name == '/' ? case_fold(child->name)
										    : case_fold_name(child->name));
			place_folded_names(child);
		}
	}
}

/* Ids that differ only in case would share the name. Whoever it is stored for has it. */
static bool is_other_sessions(const struct rules *rules, const struct position *position)
{
	_cleanup_free_ char *parent = position_path(position->parent);
	_cleanup_close_ int fd = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int r;

	if (fd >= 0 && !case_is_ignored_in(fd))
		return false;
	r = case_is_stored_spelling(fd, position->name);
	/* If the directory cannot be listed, only the id in lower case gets it. */
	return r < 0 ? rules->tree->folded_session != NULL : !r;
}

void place_check_own_spelling(struct rules *rules, struct placed *placed)
{
	for (struct position *at = placed->resolution.position; at->parent; at = at->parent) {
		if (strstr(at->name, rules->spec.session) && position_exists(at) && at->host != HOST_INACCESSIBLE &&
		    is_other_sessions(rules, at))
			at->is_other_sessions = placed->resolution.blocked = true;
	}
}
