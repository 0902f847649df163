#include "support/doctor.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "support/checks.h"

/* A cause comes before its effects, so the first failure is the one to fix. */
static const struct {
	const char *name;
	check_function *run;
} table[] = {
	{"installation", check_installation},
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

void finding_set(struct finding *finding, const char *state, const char *hint, const char *format, ...)
{
	struct buffer message = {0};
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&message, format, arguments);
	va_end(arguments);
	free(finding->message);
	free(finding->hint);
	finding->state = state;
	finding->message = buffer_take(&message);
	finding->hint = hint ? xstrdup(hint) : NULL;
}

int64_t check_read_number(const char *directory, const char *name)
{
	_cleanup_free_ char *path = path_join(directory, name);
	_cleanup_buffer_ struct buffer text = {0};
	uint64_t number;

	if (file_read_path(path, 4096, &text) < 0)
		return -1;
	buffer_truncate(&text, strcspn(buffer_text(&text), "\n"));
	return text_to_number(buffer_text(&text), INT64_MAX, &number) < 0 ? -1 : (int64_t)number;
}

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
