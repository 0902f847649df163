#include "session/runtimes.h"

#include "base/alloc.h"
#include "base/text.h"
#include "session/graft.h"

const char *const runtime_names[] = {"bwrap", "podman", "docker", "systemd", "oci", NULL};

static void for_bwrap(const struct spec *spec, const struct layout *layout, const char *view, struct strings *out)
{
	uid_t uid;
	gid_t gid;

	layout_isolate_bwrap(spec, out);
	/* `run` has a system call filter against typing into the terminal. Here the terminal has to go. */
	strings_add(out, "--new-session", "--setenv", "ISOVIEW_SESSION", spec->session);
	layout_to_bwrap(layout, view, out);
	/* bubblewrap cannot become another user. The caller's own "--" then ends the options of setpriv. */
	if (policy_owner(spec->policy, &uid, &gid)) {
		strings_add(out, "--", "/usr/bin/setpriv", "--clear-groups", "--inh-caps=-all");
		strings_push(out, xasprintf("--reuid=%u", uid));
		strings_push(out, xasprintf("--regid=%u", gid));
	}
}

/* Both programs read --mount as one line of CSV. */
static void add_csv_field(struct buffer *line, const char *key, const char *value)
{
	const char *quote = strpbrk(value, ",\"\n") ? "\"" : "";

	buffer_printf(line, ",%s%s=", quote, key);
	for (; *value; value++)
		buffer_printf(line, *value == '"' ? "\"%c" : "%c", *value);
	buffer_add(line, quote);
}

static void for_container(const struct spec *spec, const struct layout *layout, struct strings *out)
{
	for (const struct step *step = layout->steps; step < layout->steps + layout->count; step++) {
		struct buffer line = {0};

		buffer_add(&line, step->kind == STEP_TMPFS ? "type=tmpfs,tmpfs-mode=1777" : "type=bind");
		if (step->source)
			add_csv_field(&line, "source", step->source);
		add_csv_field(&line, "target", step->path);
		buffer_add(&line, step->writable ? "" : ",readonly");
		strings_add(out, "--mount");
		strings_push(out, buffer_take(&line));
	}
	if (json_object_get(spec->policy, "owner"))
		strings_add(out, "--user", json_get_string(spec->policy, "owner"));
	strings_add(out, "--env");
	strings_push(out, xasprintf("ISOVIEW_SESSION=%s", spec->session));
}

/* As a unit file wants it: % doubled, and in quotes if it holds what would end a path. */
static void add_unit_path(struct buffer *line, const char *path)
{
	const char *quote = strpbrk(path, " :\"'\\") ? "\"" : "";

	buffer_add(line, quote);
	for (; *path; path++)
		buffer_printf(line, *path == '%' ? "%%%c" : strchr("\"\\", *path) ? "\\%c" : "%c", *path);
	buffer_add(line, quote);
}

static void for_systemd(const struct spec *spec, const struct layout *layout, struct strings *out)
{
	uid_t uid;
	gid_t gid;

	/* An empty root first, or the service would see all of the host beside its view. */
	strings_add(out, "TemporaryFileSystem=/:ro", "MountAPIVFS=yes", "PrivateDevices=yes", "ProtectProc=invisible",
		    "NoNewPrivileges=yes", "CapabilityBoundingSet=");
	if (!layout_has(layout, STEP_VIEW, "/tmp"))
		strings_add(out, "TemporaryFileSystem=/tmp:mode=1777");
	for (const struct step *step = layout->steps; step < layout->steps + layout->count; step++) {
		struct buffer line = {0};

		buffer_add(&line, step->kind == STEP_TMPFS ? "TemporaryFileSystem="
				  : step->writable         ? "BindPaths="
							   : "BindReadOnlyPaths=");
		add_unit_path(&line, step->source ? step->source : step->path);
		buffer_add_char(&line, ':');
		add_unit_path(&line, step->source ? step->path : "mode=1777");
		strings_push(out, buffer_take(&line));
	}
	if (!json_object_get(spec->policy, "network"))
		strings_add(out, "PrivateNetwork=yes");
	if (policy_owner(spec->policy, &uid, &gid)) {
		strings_push(out, xasprintf("User=%u", uid));
		strings_push(out, xasprintf("Group=%u", gid));
	}
	strings_push(out, xasprintf("Environment=ISOVIEW_SESSION=%s", spec->session));
}

static json_t *for_oci(const struct layout *layout)
{
	json_t *mounts = json_array();

	for (const struct step *step = layout->steps; step < layout->steps + layout->count; step++)
		json_array_append_new(mounts, json_pack("{s:o, s:s, s:o, s:[s, s, s, s]}", "destination",
							json_text(step->path), "type", step->source ? "bind" : "tmpfs",
							"source", json_text(step->source ? step->source : "tmpfs"),
							"options", step->source ? "rbind" : "mode=1777",
							step->writable ? "rw" : "ro", "nosuid", "nodev"));
	return mounts;
}

int runtimes_arguments(const char *runtime, struct rules *rules, const char *view, json_t **ret_arguments,
		       struct strings *notes, struct error *err)
{
	bool bwrap = text_equal(runtime, "bwrap"), systemd = text_equal(runtime, "systemd");
	_cleanup_layout_ struct layout layout = {0};
	_cleanup_strings_ struct strings words = {0};

	if ((bwrap ? layout_plan(rules, view, &layout, err) : graft_plan(rules, view, !systemd, &layout, notes, err)) <
	    0)
		return -1;
	if (bwrap)
		for_bwrap(&rules->spec, &layout, view, &words);
	else if (systemd)
		for_systemd(&rules->spec, &layout, &words);
	else
		for_container(&rules->spec, &layout, &words);
	*ret_arguments = text_equal(runtime, "oci") ? for_oci(&layout) : json_from_strings(&words);
	return 0;
}
