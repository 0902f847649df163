#include "pin/mismatch.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "config.h"
#include "store/pins.h"

#define SENTENCE "The installed tool is not the version the administrator approved, and %s."

static bool was_approved(const json_t *pin, const char *digest)
{
	const json_t *change;
	size_t i;

	json_array_foreach (json_object_get(pin, "history"), i, change)
		if (pin_accepts(change, digest))
			return true;
	return false;
}

static json_t *describe(const json_t *facts)
{
	_cleanup_strings_ struct strings lines = {0};
	const json_t *digest;
	size_t i;

	strings_push(&lines,
		     xasprintf("launcher: %s, at %s", json_get_string(facts, "name"), json_get_string(facts, "path")));
	json_array_foreach (json_object_get(facts, "expected"), i, digest)
		strings_push(&lines, xasprintf("expected: %s", json_string_value(digest)));
	strings_push(&lines, xasprintf("actual:   %s (%s)", json_get_string(facts, "actual"),
				       json_get_bool(facts, "once_approved") ? "once approved" : "never approved"));
	strings_push(&lines, xasprintf("file:     %lld bytes, owned by uid %lld, last changed %s",
				       json_get_integer(facts, "size"), json_get_integer(facts, "owner_uid"),
				       json_get_string(facts, "changed_at")));
	strings_add(&lines, "isoview:  " ISOVIEW_VERSION);
	return json_from_strings(&lines);
}

/* Takes the reference to `expected`. `pin` may be NULL. */
static void refuse(const json_t *pin, json_t *expected, const struct launcher *launcher, const char *outcome,
		   struct error *err)
{
	const struct stat *file = &launcher->file;

	error_set(err, ERR_PIN_MISMATCH, SENTENCE, outcome);
	error_detail(err, "name", json_text(launcher->name));
	error_detail(err, "path", json_text(launcher->shown_path));
	error_detail(err, "expected", expected);
	error_detail(err, "actual", json_string(launcher->digest.hex));
	error_detail(err, "once_approved", json_boolean(was_approved(pin, launcher->digest.hex)));
	error_detail(err, "size", json_integer(file->st_size));
	error_detail(err, "owner_uid", json_integer(file->st_uid));
	/* Not the mtime, which whoever wrote the file can set. */
	error_detail(err, "changed_at", clock_to_json(clock_nanoseconds(file->st_ctim)));
	error_detail(err, "version", json_string(ISOVIEW_VERSION));
	error_detail(err, "details", describe(err->details));
}

int mismatch_at_launch(const json_t *pin, const struct launcher *launcher, struct error *err)
{
	refuse(pin, json_pack("[s,s*]", json_get_string(pin, "digest"), json_get_string(pin, "staged")), launcher,
	       "nothing was started", err);
	if (was_approved(pin, launcher->digest.hex))
		return error_hint(err,
				  "this version was approved once, and no longer is: install the approved one, or ask "
				  "the administrator to go back to this one (isoctl pin list shows the history)");
	return error_hint(err,
			  "if it was upgraded on purpose, ask the administrator to approve the checksum that its "
			  "publisher gives (isoctl pin stage); if not, someone may have tampered with it: send them "
			  "the output of isoctl bundle, and then reinstall it");
}

int mismatch_at_promote(const json_t *pin, const struct launcher *launcher, struct error *err)
{
	refuse(pin, json_pack("[s]", json_get_string(pin, "staged")), launcher, "nothing was changed", err);
	return error_hint(err,
			  "install the staged version before you promote it, or drop it with isoctl pin rollback %s",
			  launcher->name);
}

int mismatch_at_add(const char *digest, const struct launcher *launcher, struct error *err)
{
	refuse(NULL, json_pack("[s]", digest), launcher, "nothing was pinned", err);
	return error_hint(err, "check that the publisher's checksum is for this very file and version; if it is, "
			       "reinstall the tool");
}
