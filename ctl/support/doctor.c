#include "support/doctor.h"

#include "base/alloc.h"
#include "base/text.h"
#include "support/checks.h"

/* A cause comes before its effects, so the first failure is the one to fix. */
static const struct {
	const char *name;
	check_function *run;
} table[] = {
	{"installation", check_installation},
	{"kernel", check_kernel},
	{"fuse", check_fuse},
	{"fusermount", check_fusermount},
	{"mount", check_mount},
	{"apparmor", check_apparmor},
	{"user_namespaces", check_user_namespaces},
	{"bubblewrap", check_bubblewrap},
	{"sandbox", check_sandbox},
	{"passthrough", check_passthrough},
	{"resend", check_resend},
	{"inotify", check_inotify},
	{"descriptors", check_descriptors},
	{"cgroups", check_cgroups},
	{"directories", check_directories},
	{"state", check_state},
	{"views", check_views},
	{"stale_mounts", check_stale_mounts},
};

json_t *doctor_examine(void)
{
	_cleanup_(trial_clear) struct trial trial = {0};
	json_t *checks = json_array();

	trial_run(&trial);
	for (size_t i = 0; i < COUNT_OF(table); i++) {
		struct finding found = {0};

		table[i].run(&trial, &found);
		json_array_append_new(checks, json_pack("{s:s, s:s, s:o, s:o, s:o*}", "name", table[i].name, "state",
							found.state, "message", json_text(found.message), "hint",
							json_text(found.hint), "items",
							found.items.count ? json_from_strings(&found.items) : NULL));
		free(found.message);
		free(found.hint);
		strings_free(&found.items);
	}
	return checks;
}

size_t doctor_count(const json_t *checks, const char *state)
{
	const json_t *check;
	size_t i, count = 0;

	json_array_foreach (checks, i, check)
		count += text_equal(json_get_string(check, "state"), state);
	return count;
}
