#include "sandbox/container-args.h"

#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/text.h"
#include "policy/network.h"
#include "sandbox/container-layout.h"
#include "sandbox/environment.h"

const char *const container_runtime_names[] = {"bwrap", "podman", "docker", "systemd", "oci", NULL};

static void for_bwrap(const struct spec *spec, const struct layout *layout, const char *view, struct strings *out)
{
	uid_t uid = geteuid();
	gid_t gid;
	bool has_owner = policy_owner(spec->policy, &uid, &gid);

	layout_isolate_bwrap(spec, out);
	/* `run` blocks TIOCSTI with seccomp. There is no filter here, so give up the controlling terminal. */
	strings_add(out, "--new-session", "--setenv", "ISOVIEW_SESSION", spec->session);
	layout_to_bwrap(layout, view, out);
	/* uid 0 could write /proc/sys, and there is no isoview-init here to cover only that. */
	if (uid == 0)
		strings_add(out, "--remount-ro", "/proc");
	/* bubblewrap cannot become another user. The caller's own "--" then ends the options of setpriv. */
	if (has_owner) {
		strings_add(out, "--", "/usr/bin/setpriv", "--clear-groups", "--inh-caps=-all");
		strings_push(out, xasprintf("--reuid=%u", uid));
		strings_push(out, xasprintf("--regid=%u", gid));
	}
}

/* `~` has to mean what it meant in the policy. NULL where the home is not in the container. */
static char *home_setting(const struct spec *spec, const struct layout *layout)
{
	return spec->home && *spec->home == '/' && layout_find_mount(layout, spec->home)
		       ? xasprintf("HOME=%s", spec->home)
		       : NULL;
}

/* By default only the top of a read-only bind is read-only: a mount beneath it stays writable. */
static bool is_read_only_bind(const struct step *step)
{
	return step->kind == STEP_HOST && !step->writable;
}

/* Both programs read --mount as one line of CSV. */
static void add_csv_field(struct buffer *line, const char *key, const char *value)
{
	const char *quote = strpbrk(value, ",\"") ? "\"" : "";

	buffer_printf(line, ",%s%s=", quote, key);
	for (; *value; value++)
		buffer_printf(line, *value == '"' ? "\"%c" : "%c", *value);
	buffer_add(line, quote);
}

static char *tmpfs_options(const struct layout *layout)
{
	return layout->tmpfs_size ? xasprintf("mode=1777,size=%ju", (uintmax_t)layout->tmpfs_size)
				  : xstrdup("mode=1777");
}

/* A tmpfs of docker's is noexec unless it says "exec", which --mount cannot. But --tmpfs ends its path at a colon. */
static bool add_docker_tmpfs(const char *path, const char *options, struct strings *out, struct strings *notes)
{
	if (strchr(path, ':')) {
		strings_push(notes,
			     xasprintf("docker will run no program in %s, because its path holds a colon", path));
		return false;
	}
	strings_add(out, "--tmpfs");
	strings_push(out, xasprintf("%s:exec,%s", path, options));
	return true;
}

static void for_podman_or_docker(const struct spec *spec, const struct layout *layout, bool podman, struct strings *out,
				 struct strings *notes)
{
	_cleanup_free_ char *home = home_setting(spec, layout);
	_cleanup_free_ char *options = tmpfs_options(layout);

	for (const struct step *step = layout->steps; step < layout->steps + layout->count; step++) {
		struct buffer line = {0};

		if (step->kind == STEP_TMPFS && !podman && add_docker_tmpfs(step->path, options, out, notes))
			continue;
		buffer_add(&line, step->kind == STEP_TMPFS ? "type=tmpfs,tmpfs-mode=1777" : "type=bind");
		if (step->kind == STEP_TMPFS && layout->tmpfs_size)
			buffer_printf(&line, ",tmpfs-size=%ju", (uintmax_t)layout->tmpfs_size);
		if (step->source)
			add_csv_field(&line, "source", step->source);
		add_csv_field(&line, "target", step->path);
		buffer_add(&line, step->writable ? "" : ",readonly");
		if (is_read_only_bind(step))
			buffer_add(&line, podman ? ",bind-nonrecursive" : ",bind-recursive=disabled");
		strings_add(out, "--mount");
		strings_push(out, buffer_take(&line));
	}
	if (json_object_get(spec->policy, "owner"))
		strings_add(out, "--user", json_get_string(spec->policy, "owner"));
	if (home)
		strings_add(out, "--env", home);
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

static char *unit_setting(const char *key, const char *first, const char *second)
{
	struct buffer line = {0};

	buffer_printf(&line, "%s=", key);
	add_unit_path(&line, first);
	if (second) {
		buffer_add_char(&line, ':');
		add_unit_path(&line, second);
	}
	return buffer_take(&line);
}

/* systemd takes this setting apart twice: into words, and then each word at its colon. */
static char *unit_scratch(const char *path, const char *options)
{
	_cleanup_buffer_ struct buffer word = {0};

	for (; *path; path++)
		buffer_printf(&word, strchr(":\\", *path) ? "\\%c" : "%c", *path);
	return unit_setting("TemporaryFileSystem", buffer_text(&word), options);
}

static void for_systemd(const struct spec *spec, const struct layout *layout, struct strings *out)
{
	_cleanup_free_ char *home = home_setting(spec, layout);
	_cleanup_free_ char *options = tmpfs_options(layout);
	uid_t uid;
	gid_t gid;

	/* An empty root first, or the service would see all of the host beside its view. */
	strings_add(out, "TemporaryFileSystem=/:ro", "MountAPIVFS=yes", "PrivateDevices=yes", "ProtectProc=invisible",
		    "NoNewPrivileges=yes", "CapabilityBoundingSet=");
	if (!layout_find_mount(layout, "/tmp"))
		strings_push(out, unit_scratch("/tmp", options));
	for (const struct step *step = layout->steps; step < layout->steps + layout->count; step++) {
		const char *key = step->writable ? "BindPaths" : "BindReadOnlyPaths";

		strings_push(out, step->source ? unit_setting(key, step->source, step->path)
					       : unit_scratch(step->path, options));
	}
	if (!policy_shares_network(spec->policy))
		strings_add(out, "PrivateNetwork=yes");
	if (policy_owner(spec->policy, &uid, &gid)) {
		strings_push(out, xasprintf("User=%u", uid));
		strings_push(out, xasprintf("Group=%u", gid));
	}
	if (home)
		strings_push(out, unit_setting("Environment", home, NULL));
	strings_push(out, xasprintf("Environment=ISOVIEW_SESSION=%s", spec->session));
}

/* "rro" takes mount_setattr(), of Linux 5.12. That answers these arguments with EINVAL, or with EPERM for a user. */
static bool kernel_has_recursive_read_only(void)
{
	return syscall(SYS_mount_setattr, -1, NULL, 0, NULL, 0) == 0 || errno != ENOSYS;
}

static json_t *for_oci(const struct layout *layout)
{
	bool has_rro = kernel_has_recursive_read_only();
	json_t *mounts = json_array();

	for (const struct step *step = layout->steps; step < layout->steps + layout->count; step++) {
		/* Without it, the mounts beneath are left out, as they are for podman. */
		const char *bind = is_read_only_bind(step) && !has_rro ? "bind" : "rbind";
		json_t *options = json_pack("[s, s, s, s]", step->source ? bind : "mode=1777",
					    step->writable ? "rw" : "ro", "nosuid", "nodev");

		if (is_read_only_bind(step) && has_rro)
			json_array_append_new(options, json_string("rro"));
		if (!step->source && layout->tmpfs_size)
			json_array_append_new(options, json_sprintf("size=%ju", (uintmax_t)layout->tmpfs_size));
		json_array_append_new(mounts, json_pack("{s:s, s:s, s:s, s:o}", "destination", step->path, "type",
							step->source ? "bind" : "tmpfs", "source",
							step->source ? step->source : "tmpfs", "options", options));
	}
	return mounts;
}

/* A manifest can choose a name. With a line break in it, it would write settings of its own into a unit file. */
static int check_path(const char *path, struct error *err)
{
	_cleanup_free_ char *printable = path ? text_printable(path) : NULL;

	if (text_equal(path, printable))
		return 0;
	return error_set(err, ERR_PATH_UNPRINTABLE, "%s holds a control character, or is not UTF-8", printable);
}

static int check_paths(const struct spec *spec, const struct layout *layout, const char *view, struct error *err)
{
	for (size_t i = 0; i < layout->count; i++)
		if (check_path(layout->steps[i].path, err) < 0 || check_path(layout->steps[i].source, err) < 0)
			return -1;
	return check_path(view, err) < 0 ? -1 : check_path(spec->home, err);
}

static void pass_git_settings(const char *runtime, const json_t *policy, struct strings *words, struct strings *notes)
{
	const char *settings = environment_git_settings(policy);
	_cleanup_free_ char *assignment = settings ? xasprintf(GIT_SETTINGS "=%s", settings) : NULL;

	if (settings && text_equal(runtime, "bwrap"))
		strings_add(words, "--setenv", GIT_SETTINGS, settings);
	else if (settings && text_equal(runtime, "systemd"))
		strings_push(words, xasprintf("Environment=\"%s\"", assignment));
	else if (settings && text_equal(runtime, "oci"))
		strings_push(notes, xasprintf("for git gc to work, add to process.env: %s", assignment));
	else if (settings)
		strings_add(words, "--env", assignment);
}

int container_args_build(const char *container_runtime, struct rules *rules, const char *view, json_t **ret_arguments,
			 struct strings *notes, struct error *err)
{
	bool bwrap = text_equal(container_runtime, "bwrap"), systemd = text_equal(container_runtime, "systemd");
	_cleanup_layout_ struct layout layout = {0};
	_cleanup_strings_ struct strings words = {0};
	int r = bwrap ? layout_plan(rules, view, &layout, err)
		      : container_layout_plan(rules, view, !systemd, &layout, notes, err);

	if (r < 0 || check_paths(&rules->spec, &layout, view, err) < 0)
		return -1;
	if (bwrap)
		for_bwrap(&rules->spec, &layout, view, &words);
	else if (systemd)
		for_systemd(&rules->spec, &layout, &words);
	else if (!text_equal(container_runtime, "oci"))
		for_podman_or_docker(&rules->spec, &layout, text_equal(container_runtime, "podman"), &words, notes);
	if (layout.tmpfs_size && !bwrap)
		strings_add(
			notes,
			"limits.scratch holds for each tmpfs named here, not for the runtime's own, such as /dev/shm");
	if (policy_forwards(rules->spec.policy))
		strings_add(notes, "network.forward is left out: only run and start forward ports");
	pass_git_settings(container_runtime, rules->spec.policy, &words, notes);
	*ret_arguments = text_equal(container_runtime, "oci") ? for_oci(&layout) : json_from_strings(&words);
	return 0;
}
