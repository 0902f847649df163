/* A sandbox makes its mounts when it starts, so a later policy cannot change them. */
#include "base/text.h"
#include "sandbox/layout.h"

void layout_note_update(const struct spec *old, const struct rules *rules, json_t *notes)
{
	_cleanup_rules_ struct rules *old_rules = rules_new(old, NULL, NULL);
	_cleanup_layout_ struct layout before = {0};
	_cleanup_layout_ struct layout after = {0};
	_cleanup_error_ struct error ignored = {0};

	if (layout_plan(old_rules, "", &before, &ignored) < 0 || layout_plan(rules, "", &after, &ignored) < 0)
		return;
	for (size_t i = 0; i < after.count; i++)
		if (!layout_has(&before, after.steps[i].kind, after.steps[i].path) &&
		    after.steps[i].kind != STEP_TMPFS && !after.steps[i].is_native_grant &&
		    !text_equal(after.steps[i].path, INFO_VIEW_MOUNT))
			json_array_append_new(notes, json_sprintf("%s lies under a directory that a sandbox has of its "
								  "own; only sandboxes started from now on see it",
								  after.steps[i].path));
	for (size_t i = 0; i < before.count; i++)
		if (!layout_has(&after, before.steps[i].kind, before.steps[i].path) &&
		    before.steps[i].kind == STEP_TMPFS)
			json_array_append_new(notes,
					      json_sprintf("%s stays a scratch directory in sandboxes that are running",
							   before.steps[i].path));
}
