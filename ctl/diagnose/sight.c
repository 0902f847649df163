#include "diagnose/sight.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

/* As the server opens it: through no link, and into no view. */
static int open_on_host(const char *path, int flags)
{
	_cleanup_close_ int root_fd = negative_errno(open("/", O_PATH | O_CLOEXEC));

	return root_fd < 0 ? root_fd : host_open(root_fd, path + 1, flags);
}

static void see_in_view(const struct rules *rules, const char *path, struct sight *ret)
{
	_cleanup_free_ char *parent = path_parent(path);
	_cleanup_close_ int dir_fd =
		decision_needs_host(&ret->decision) ? open_on_host(parent, O_PATH | O_DIRECTORY) : -EBADF;

	ret->mounted_writable = spec_mounts_writable(&rules->spec);
	entry_probe(rules, &ret->decision, dir_fd, path[1] ? path_name(path) : "", &ret->entry);
}

static void see_in_bind(const char *path, struct sight *ret)
{
	ret->entry.error = negative_errno(lstat(path, &ret->entry.stat.st));
	ret->entry.reason = ret->entry.error == -EACCES ? REASON_HOST_PERMISSIONS : REASON_MISSING;
}

static void see_in_tmpfs(const struct layout *layout, const char *path, struct sight *ret)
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
static void see_kernel_files(const char *path, struct sight *ret)
{
	static const char devices[] = " null zero full random urandom tty ptmx pts fd stdin stdout stderr ";
	const char *name = text_after(path, "/dev/");
	_cleanup_free_ char *word = name ? xasprintf(" %.*s ", (int)strcspn(name, "/"), name) : NULL;

	ret->entry.error = word && !strstr(devices, word) ? -ENOENT : negative_errno(stat(path, &ret->entry.stat.st));
	ret->entry.reason = REASON_RESERVED;
}

/* Later mounts lie on top of earlier ones. */
static void find_zone(const struct layout *layout, const char *path, struct sight *ret)
{
	static const enum zone zones[] = {
		[STEP_TMPFS] = ZONE_TMPFS, [STEP_HOST] = ZONE_BIND, [STEP_VIEW] = ZONE_VIEW, [STEP_LINK] = ZONE_VIEW};

	if (path_covers("/proc", path) || path_covers("/dev", path))
		ret->zone = ZONE_KERNEL;
	for (size_t i = 0; i < layout->count; i++) {
		if (path_covers(layout->steps[i].path, path)) {
			ret->zone = zones[layout->steps[i].kind];
			ret->mounted_writable = layout->steps[i].writable;
		}
	}
}

void sight_take(const struct standpoint *from, const char *path, struct sight *ret)
{
	*ret = (struct sight){.mounted_writable = true};
	decide_path(from->rules->tree, path, &ret->decision);
	if (from->layout)
		find_zone(from->layout, path, ret);
	if (!from->layout || ret->zone == ZONE_VIEW)
		see_in_view(from->rules, path, ret);
	else if (ret->zone == ZONE_BIND)
		see_in_bind(path, ret);
	else if (ret->zone == ZONE_TMPFS)
		see_in_tmpfs(from->layout, path, ret);
	else
		see_kernel_files(path, ret);
	ret->type = entry_type(&ret->entry);
}

char *sight_link_target(const struct sight *sight, const char *path)
{
	return sight->entry.synthetic ? xstrdup(rule_link_target(sight->decision.rule))
				      : file_read_link(AT_FDCWD, path);
}

int sight_check_modes(const struct standpoint *from, const struct sight *sight, int mask)
{
	const struct spec *spec = &from->rules->spec;
	const struct rule *rule = sight->decision.rule;
	const struct stat *st = &sight->entry.stat.st;
	uid_t uid = geteuid();
	gid_t gid = getegid();
	bool has_owner = policy_owner(spec->policy, &uid, &gid);
	int shift = 0;

	if (sight->zone == ZONE_VIEW && !spec_kernel_checks_modes(spec))
		return 0;
	/* Root has its capabilities only outside a sandbox. */
	if (sight->entry.synthetic || (uid == 0 && !from->layout))
		return 0;
	if (st->st_uid == uid || (has_owner && sight->zone == ZONE_VIEW && rule && !rule_is_from_base_profile(rule)))
		shift = 6;
	else if (st->st_gid == gid || (!has_owner && group_member(st->st_gid)))
		shift = 3;
	return ((int)(st->st_mode >> shift) & mask) == mask ? 0 : -EACCES;
}

int sight_check_host(const struct sight *sight, const char *path, int mask)
{
	_cleanup_free_ char *existing = xstrdup(path);
	_cleanup_close_ int fd = -1;

	if (sight->zone == ZONE_TMPFS || (sight->entry.synthetic && !(mask & W_OK)))
		return 0;
	if (sight->zone != ZONE_VIEW)
		return negative_errno(faccessat(AT_FDCWD, path, mask, AT_EACCESS));
	/* For a new file, the server makes the directories on the way to its grant. */
	while ((fd = open_on_host(existing, O_PATH | (S_ISDIR(sight->type) ? O_DIRECTORY : 0))) == -ENOENT &&
	       sight->entry.synthetic) {
		char *parent = path_parent(existing);

		free(existing);
		existing = parent;
	}
	if (fd < 0)
		return sight->entry.synthetic ? -EACCES : fd;
	return negative_errno(faccessat(fd, "", mask, AT_EMPTY_PATH | AT_EACCESS));
}
