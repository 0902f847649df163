#include "server/setup.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/message.h"
#include "nodes/refusals.h"
#include "server/report.h"
#include "server/session-dir.h"
#include "server/worker.h"

static void prepare_process(void)
{
	struct rlimit files, size;

	umask(0);
	error_catch_size_limit();
	/* Each further arena would reserve 64 MiB of address space for threads that hardly allocate. */
	mallopt(M_ARENA_MAX, 1);
	/* Descriptor numbers index a table of this size. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max < DESCRIPTOR_LIMIT ? files.rlim_max : DESCRIPTOR_LIMIT;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	/* The kernel holds each process that writes in a view to its own limit, so the opener's need not apply. */
	if (getrlimit(RLIMIT_FSIZE, &size) == 0)
		setrlimit(RLIMIT_FSIZE, &(struct rlimit){size.rlim_max, size.rlim_max});
}

static int open_pipes(struct shared *shared)
{
	if (pipe2(shared->notice_fds, O_CLOEXEC) < 0 || fcntl(shared->notice_fds[1], F_SETFL, O_NONBLOCK) < 0)
		return negative_errno(-1);
	shared_keep(shared, shared->notice_fds[0]);
	shared_keep(shared, shared->notice_fds[1]);
	shared->keeper_wake_fd = shared_keep(shared, negative_errno(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)));
	if (shared->keeper_wake_fd < 0)
		return shared->keeper_wake_fd;
	shared->acknowledge_fd = shared_keep(shared, negative_errno(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)));
	return shared->acknowledge_fd;
}

/*
 * isoctl sends {"spec","instance","refusals","dropped"}, with an outline of the spec. Then come the whole spec, which
 * only a worker reads, and the mounted /dev/fuse.
 */
static int receive_view(struct shared *shared, int socket_fd, struct spec *spec, struct error *err)
{
	_cleanup_json_ json_t *message = NULL;
	int r = message_receive(socket_fd, &message);

	if (r == 0)
		r = json_get_string(message, "instance") ? spec_from_json(json_object_get(message, "spec"), spec)
							 : -EBADMSG;
	if (r < 0)
		return error_set_errno(err, ERR_SERVER_FAILED, r, "isoviewd got no view from isoctl");
	snprintf(shared->instance, sizeof(shared->instance), "%s", json_get_string(message, "instance"));
	refusals_import(shared, json_object_get(message, "refusals"), (uint64_t)json_get_integer(message, "dropped"));
	shared->lifeline_fd = spec->shared || spec->wrap ? -1 : socket_fd;
	if ((r = open_pipes(shared)) < 0 ||
	    (r = shared->spec_fd = shared_keep(shared, message_receive_fd(socket_fd))) < 0 ||
	    (r = shared->fuse_fd = shared_keep(shared, message_receive_fd(socket_fd))) < 0 ||
	    (r = negative_errno(fcntl(shared->fuse_fd, F_SETFL, O_NONBLOCK))) < 0)
		return error_set_errno(err, ERR_OUT_OF_RESOURCES, r, "cannot set up the view's server");
	shared->control_fd = shared_keep(shared, session_dir_listen(spec->runtime_dir, spec->view_name, err));
	return shared->control_fd;
}

struct shared *setup_receive(int socket_fd, struct spec *ret_spec, struct error *err)
{
	_cleanup_error_ struct error ignored = {0};
	struct shared *shared;

	prepare_process();
	shared = shared_new();
	if (!shared) {
		error_set_errno(err, ERR_OUT_OF_RESOURCES, errno, "cannot map the view's memory");
		return NULL;
	}
	if (receive_view(shared, shared_keep(shared, socket_fd), ret_spec, err) >= 0)
		return shared;
	/* Its starter may have been killed after it recorded the session, which would stay dead. */
	if (ret_spec->wrap)
		report_final(shared, ret_spec, true, &ignored);
	return NULL;
}

static void set_descriptor_flags(const struct shared *shared, int flags)
{
	for (int fd = 0; fd < shared->descriptor_count; fd++)
		if (shared->descriptors[fd].kind)
			fcntl(fd, F_SETFD, flags);
}

struct shared *setup_inherit(int shared_fd)
{
	struct shared *shared = shared_attach(shared_fd);

	prepare_process();
	if (!shared || shared->layout != SHARED_LAYOUT)
		return NULL;
	set_descriptor_flags(shared, FD_CLOEXEC);
	shared->upgrades++;
	return shared;
}

void setup_hand_over(struct shared *shared)
{
	_cleanup_strings_ struct strings argv = {0};
	_cleanup_spec_ struct spec spec = {0};
	_cleanup_free_ char *link = worker_load_spec(shared, &spec) < 0
					    ? NULL
					    : session_dir_successor_path(spec.runtime_dir, spec.view_name);
	_cleanup_free_ char *program = link ? file_read_link(AT_FDCWD, link) : NULL;

	if (!program)
		return;
	strings_add(&argv, program, "--serve", spec.session, "--inherit");
	strings_push(&argv, xasprintf("%d", shared->shared_fd));
	set_descriptor_flags(shared, 0);
	execv(program, argv.items);
	set_descriptor_flags(shared, FD_CLOEXEC);
}
