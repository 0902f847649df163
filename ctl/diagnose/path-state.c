#include "diagnose/path-state.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/private-dirs.h"
#include "session/skill-audit.h"

static void stat_in_view(const struct rules *rules, const struct host *host, const char *path, struct path_state *ret)
{
	_cleanup_free_ char *parent = path_parent(path);
	_cleanup_close_ int dir_fd =
		decision_needs_host(&ret->decision)
			? host_open_path(host, decision_is_private(&ret->decision), parent, O_PATH | O_DIRECTORY)
			: -EBADF;

	ret->mounted_writable = spec_mounts_writable(&rules->spec);
	entry_probe(rules, &ret->decision, dir_fd, path[1] ? path_name(path) : "", &ret->entry);
	audit_entry(host, path, &ret->decision, &ret->entry);
	if (private_dirs_due(rules, host, &ret->decision))
		ret->entry = (struct view_entry){.synthetic = SYNTHETIC_DIRECTORY};
}

/* The host's name for `path`, which differs beneath a bind that has "from". */
static char *host_path(const struct path_state *state, const char *path)
{
	return state->mount_kind == ON_BIND
		       ? xasprintf("%s%s", state->mount->source, text_after(path, state->mount->path))
		       : xstrdup(path);
}

static void stat_in_bind(const char *path, struct path_state *ret)
{
	_cleanup_free_ char *source = host_path(ret, path);

	ret->entry.error = negative_errno(lstat(source, &ret->entry.stat.st));
	ret->entry.reason = ret->entry.error == -EACCES ? REASON_HOST_PERMISSIONS : REASON_MISSING;
}

static void stat_in_tmpfs(const struct layout *layout, const char *path, struct path_state *ret)
{
	for (size_t i = 0; i < layout->count; i++)
		if (path_covers(path, layout->steps[i].path))
			ret->entry.synthetic = SYNTHETIC_DIRECTORY;
	if (ret->entry.synthetic)
		return;
	ret->entry.error = -ENOENT;
	/* The sandbox's /tmp hides the host's, and a grant would bring the path back. */
	ret->entry.reason =
		rule_is(ret->decision.rule, RULE_SCRATCH) ? REASON_MISSING : decision_reason(&ret->decision);
}

/* The host's /proc stands in for the sandbox's. Of /dev, bubblewrap makes these names. */
static void stat_in_proc_or_dev(const char *path, struct path_state *ret)
{
	static const char devices[] = " null zero full random urandom tty ptmx pts fd stdin stdout stderr ";
	const char *name = text_after(path, "/dev/");
	_cleanup_free_ char *word = name ? xasprintf(" %.*s ", (int)strcspn(name, "/"), name) : NULL;

	ret->entry.error = word && !strstr(devices, word) ? -ENOENT : negative_errno(stat(path, &ret->entry.stat.st));
	ret->entry.reason = REASON_RESERVED;
}

/* Later mounts lie on top of earlier ones. */
static void find_mount(const struct layout *layout, const char *path, struct path_state *ret)
{
	static const enum mount_kind kinds[] = {
		[STEP_TMPFS] = ON_TMPFS, [STEP_HOST] = ON_BIND, [STEP_VIEW] = ON_VIEW, [STEP_LINK] = ON_VIEW};

	if (path_covers("/proc", path) || path_covers("/dev", path))
		ret->mount_kind = ON_PROC_OR_DEV;
	for (size_t i = 0; i < layout->count; i++) {
		if (path_covers(layout->steps[i].path, path)) {
			ret->mount_kind = kinds[layout->steps[i].kind];
			ret->mount = &layout->steps[i];
			ret->mounted_writable = layout->steps[i].writable;
			ret->in_native_grant = layout->steps[i].is_native_grant;
		}
	}
}

void path_state_get(const struct path_context *context, const char *path, struct path_state *ret)
{
	_cleanup_host_ struct host host;

	host_attach(&context->rules->spec, &host);
	*ret = (struct path_state){.mounted_writable = true, .spec = &context->rules->spec};
	probe_decide_path(context->rules, &host, path, &ret->decision);
	if (context->layout)
		find_mount(context->layout, path, ret);
	if (!context->layout || ret->mount_kind == ON_VIEW)
		stat_in_view(context->rules, &host, path, ret);
	else if (ret->mount_kind == ON_BIND)
		stat_in_bind(path, ret);
	else if (ret->mount_kind == ON_TMPFS)
		stat_in_tmpfs(context->layout, path, ret);
	else
		stat_in_proc_or_dev(path, ret);
	ret->type = entry_type(&ret->entry);
}

char *path_state_link_target(const struct path_state *state, const char *path)
{
	_cleanup_free_ char *source = host_path(state, path);
	_cleanup_free_ char *root = decision_is_private(&state->decision) ? spec_private_dir(state->spec) : xstrdup("");
	_cleanup_free_ char *real = xasprintf("%s%s", root, source);

	return state->entry.synthetic ? xstrdup(rule_link_target(state->decision.rule))
				      : file_read_link(AT_FDCWD, real);
}

int path_state_check_modes(const struct path_context *context, const struct path_state *state, int mask)
{
	const struct spec *spec = &context->rules->spec;
	const struct rule *rule = state->decision.rule;
	const struct stat *st = &state->entry.stat.st;
	uid_t uid = geteuid();
	gid_t gid = getegid();
	bool has_owner = policy_owner(spec->policy, &uid, &gid);
	int shift = 0;

	if (state->mount_kind == ON_VIEW && !spec_kernel_checks_modes(spec))
		return 0;
	/* Root has its capabilities only outside a sandbox. */
	if (state->entry.synthetic || (uid == 0 && !context->layout))
		return 0;
	if (st->st_uid == uid ||
	    (has_owner && state->mount_kind == ON_VIEW && rule && !rule_is_from_base_profile(rule)))
		shift = 6;
	else if (st->st_gid == gid || (!has_owner && group_member(st->st_gid)))
		shift = 3;
	return ((int)(st->st_mode >> shift) & mask) == mask ? 0 : -EACCES;
}

int path_state_check_host(const struct path_state *state, const char *path, int mask)
{
	_cleanup_free_ char *existing = host_path(state, path);
	_cleanup_host_ struct host host;
	_cleanup_close_ int fd = -1;

	host_attach(state->spec, &host);
	/* The server makes whatever a private name needs. */
	if (state->mount_kind == ON_VIEW && state->entry.synthetic && decision_may_hold_private(&state->decision))
		return 0;
	if (state->mount_kind == ON_TMPFS || (state->entry.synthetic && !(mask & W_OK)))
		return 0;
	if (state->mount_kind != ON_VIEW)
		return negative_errno(faccessat(AT_FDCWD, existing, mask, AT_EACCESS));
	/* For a new file, the server makes the directories on the way to its grant. */
	while ((fd = host_open_path(&host, decision_is_private(&state->decision), existing,
				    O_PATH | (S_ISDIR(state->type) ? O_DIRECTORY : 0))) == -ENOENT &&
	       state->entry.synthetic) {
		char *parent = path_parent(existing);

		free(existing);
		existing = parent;
	}
	if (fd < 0)
		return state->entry.synthetic ? -EACCES : fd;
	return negative_errno(faccessat(fd, "", mask, AT_EMPTY_PATH | AT_EACCESS));
}
