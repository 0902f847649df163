/* Features and limits of the kernel. isoview works without any of them, so none of these checks fails. */
#include <inttypes.h>
#include <sys/inotify.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "generation/cgroup.h"
#include "support/checks.h"

#define RECOMMENDED_WATCHES 16384
#define RECOMMENDED_DESCRIPTORS 4096
#define RECOMMENDED_TASKS 64
#define UNKNOWN_HINT "fix the check \"mount\" first"

void check_passthrough(const struct trial *trial, struct finding *ret)
{
	const char *cause = "the kernel grants it only with CAP_SYS_ADMIN on the host";
	const char *hint = "run isoctl on the host; or use \"bind\" for a directory that needs full speed";

	if (!trial->server) {
		finding_warn(ret, UNKNOWN_HINT, "unknown, because no view could be mounted");
		return;
	}
	if (json_get_bool(trial->server, "passthrough")) {
		finding_ok(ret, "files under write grants are read and written by the kernel directly");
		return;
	}
	if (!trial->kernel_passthrough) {
		cause = "the kernel lacks it";
		hint = "use Linux 6.9 or later, built with CONFIG_FUSE_PASSTHROUGH";
	} else if (geteuid() != 0) {
		cause = "it needs root";
		hint = "run isoctl as root with \"owner\"; or use \"bind\" for a directory that needs full speed";
	} else if (text_equal(getenv("ISOVIEW_PASSTHROUGH"), "off")) {
		cause = "ISOVIEW_PASSTHROUGH turns it off";
		hint = "unset ISOVIEW_PASSTHROUGH";
	}
	finding_warn(ret, hint, "large files under write grants are slower without passthrough: %s", cause);
}

void check_resend(const struct trial *trial, struct finding *ret)
{
	if (!trial->fuse_minor)
		finding_warn(ret, UNKNOWN_HINT, "unknown, because nothing could be mounted; isoview does not need it");
	else
		finding_ok(ret, "the kernel %s resend requests (FUSE 7.40, Linux 6.9); %s: isoview replays them itself",
			   trial->kernel_resend ? "can" : "cannot",
			   trial->kernel_resend ? "nothing depends on it" : "nothing is lost");
}

void check_inotify(const struct trial *trial, struct finding *ret)
{
	int64_t instances = check_read_number("/proc/sys/fs/inotify", "max_user_instances");
	int64_t watches = check_read_number("/proc/sys/fs/inotify", "max_user_watches");
	_cleanup_close_ int fd = negative_errno(inotify_init1(IN_CLOEXEC));
	static const char raise_watches[] = "as root: sysctl fs.inotify.max_user_watches=524288";

	if (fd < 0)
		finding_warn(ret, "as root: sysctl fs.inotify.max_user_instances=1024, or more",
			     "no inotify instance is left, so new views will be slower: %s", strerror(-fd));
	else if (text_equal(json_get_string(trial->server, "cache"), "timeouts"))
		finding_warn(ret, getenv("ISOVIEW_MAX_WATCHES") ? "unset ISOVIEW_MAX_WATCHES" : raise_watches,
			     "the trial view got no inotify watch, so it used short timeouts, which is slower");
	else if (watches >= 0 && watches < RECOMMENDED_WATCHES)
		finding_warn(ret, raise_watches, "a user may have %" PRId64 " watches, and one view can use %d",
			     watches, RECOMMENDED_WATCHES);
	else if (watches < 0 || instances < 0)
		finding_ok(ret, "inotify works; its limits cannot be read");
	else
		finding_ok(ret, "a user may have %" PRId64 " instances, one for each view, and %" PRId64 " watches",
			   instances, watches);
}

void check_descriptors(_unused_ const struct trial *trial, struct finding *ret)
{
	struct rlimit limit = {0};

	/* A server raises its own soft limit. */
	getrlimit(RLIMIT_NOFILE, &limit);
	if (limit.rlim_max < RECOMMENDED_DESCRIPTORS)
		finding_warn(ret, "raise the hard limit: LimitNOFILE= in a systemd unit, or nofile in limits.conf",
			     "a server may have only %ju descriptors, and a session's open files count against them",
			     (uintmax_t)limit.rlim_max);
	else
		finding_ok(ret, "the hard limit is %ju descriptors", (uintmax_t)limit.rlim_max);
}

/* The directory of this process's pids cgroup, or NULL. In a hybrid hierarchy, cgroup v1 has the controller. */
static char *find_task_cgroup(void)
{
	static const char *const versions[][2] = {{":pids:/", "/sys/fs/cgroup/pids"}, {"0::/", "/sys/fs/cgroup"}};
	_cleanup_buffer_ struct buffer lines = {0};

	file_read_path("/proc/self/cgroup", 65536, &lines);
	for (size_t i = 0; i < COUNT_OF(versions); i++) {
		const char *path = strstr(buffer_text(&lines), versions[i][0]);

		if (!path)
			continue;
		path += strlen(versions[i][0]);
		return xasprintf("%s/%.*s", versions[i][1], (int)strcspn(path, "\n"), path);
	}
	return NULL;
}

/* How many more tasks may start: the smallest pids.max - pids.current of this cgroup and its ancestors. */
static int64_t room_for_tasks(void)
{
	_cleanup_free_ char *cgroup = find_task_cgroup();
	int64_t room = INT64_MAX;

	for (; cgroup && text_after(cgroup, "/sys/fs/cgroup"); *strrchr(cgroup, '/') = '\0') {
		int64_t max = check_read_number(cgroup, "pids.max"), used = check_read_number(cgroup, "pids.current");

		if (max >= 0 && used >= 0 && max - used < room)
			room = max - used;
	}
	return room;
}

void check_cgroups(_unused_ const struct trial *trial, struct finding *ret)
{
	int64_t room = room_for_tasks();
	_cleanup_free_ char *cgroup = cgroup_make();

	if (cgroup)
		cgroup_remove(cgroup);
	if (room < RECOMMENDED_TASKS)
		finding_warn(ret, "raise pids.max: TasksMax= in a systemd unit, or --pids-limit for a container",
			     "this cgroup has room for only %" PRId64 " more processes and threads", room);
	else if (!cgroup)
		finding_warn(ret,
			     "use Linux 5.14 or later and cgroup version 2, with Delegate=yes in a systemd unit, or "
			     "systemd-run --user --scope",
			     "cannot make a cgroup, so only its supervisor keeps track of an unisolated session");
	else
		finding_ok(ret, "a cgroup was made, as one is for each unisolated session");
}
