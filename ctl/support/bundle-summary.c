/* summary.txt. It is made from the masked files alone, so it cannot say more than they do. */
#include "base/text.h"
#include "support/bundle.h"
#include "support/doctor.h"

static _printf_(2, 3) void add_line(struct buffer *out, const char *format, ...)
{
	_cleanup_buffer_ struct buffer line = {0};
	_cleanup_free_ char *printable = NULL;
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&line, format, arguments);
	va_end(arguments);
	printable = text_printable(buffer_text(&line));
	buffer_printf(out, "%s\n", printable);
}

static const char *field(const json_t *object, const char *key)
{
	return json_get_string(object, key) ? json_get_string(object, key) : "unknown";
}

static void add_checks(struct buffer *out, const json_t *checks)
{
	const json_t *check;
	size_t i;

	buffer_printf(out, "\nThe machine passes %zu of %zu checks.\n", doctor_count(checks, "ok"),
		      json_array_size(checks));
	json_array_foreach (checks, i, check) {
		if (text_equal(field(check, "state"), "ok"))
			continue;
		add_line(out, "  %s  %s: %s", field(check, "state"), field(check, "name"), field(check, "message"));
		add_line(out, "        fix: %s", field(check, "hint"));
	}
}

static void add_status(struct buffer *out, const json_t *status)
{
	const json_t *skill;
	size_t i;

	buffer_add_char(out, '\n');
	add_line(out, "Session %s is %s, with %lld refusals and %lld server restarts.", field(status, "session"),
		 field(status, "state"), json_get_integer(status, "denials"),
		 json_get_integer(json_object_get(status, "server"), "restarts"));
	add_line(out, "  manifest: %s", field(json_object_get(status, "manifest"), "state"));
	json_array_foreach (json_object_get(status, "skills"), i, skill)
		add_line(out, "  skill %s: %s", field(skill, "name"), field(skill, "state"));
}

static void add_pins(struct buffer *out, const json_t *pins)
{
	const json_t *pin;
	size_t i;

	json_array_foreach (pins, i, pin)
		add_line(out, "Launcher %s, at %s: %s", field(pin, "name"), field(pin, "path"),
			 field(json_object_get(pin, "check"), "result"));
}

char *bundle_summary(const struct bundle *bundle)
{
	const json_t *versions = json_object_get(bundle->files, "versions.json");
	struct buffer out = {0};
	const char *name;
	json_t *value;
	size_t i;

	add_line(&out, "Support bundle of isoview %s, on %s with Linux %s.", field(versions, "isoview"),
		 field(versions, "system"), field(versions, "kernel"));
	buffer_add(&out, bundle->mask.full_paths
				 ? "Paths and names are shown in full.\n"
				 : "~ is the home directory. name-N stands for one private name throughout.\n");
	add_checks(&out, json_object_get(json_object_get(bundle->files, "doctor.json"), "checks"));
	add_pins(&out, json_object_get(bundle->files, "pins.json"));
	json_object_foreach (bundle->files, name, value)
		if (text_equal(strrchr(name, '/'), "/status.json"))
			add_status(&out, value);
	buffer_add(&out, json_array_size(bundle->problems) ? "\nCould not be gathered:\n" : "\nNothing is missing.\n");
	json_array_foreach (bundle->problems, i, value)
		add_line(&out, "  %s %s: %s", field(value, "part"), field(value, "code"), field(value, "message"));
	return buffer_take(&out);
}
