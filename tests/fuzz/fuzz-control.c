/* The input is a control message. It goes through a socket to a worker's own code, for a view that is not mounted. */
#include <fcntl.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
#include "channel/jobs.h"
#include "server/control.h"
#include "server/lifecycle.h"
#include "target.h"

static struct view *start_view(void)
{
	_cleanup_json_ json_t *policy = json_pack("{s:i, s:s, s:[s]}", "version", 1, "base", "none", "read", FUZZ_HOME);
	_cleanup_spec_ struct spec spec = {0};
	struct shared *shared = shared_new();

	/* Closing an inotify descriptor takes milliseconds, which every input would pay. */
	REQUIRE(shared && setenv("ISOVIEW_MAX_WATCHES", "0", 1) == 0);
	target_spec(policy, &spec);
	shared->spec_fd = shared_keep(shared, message_to_file(spec.json));
	shared->fuse_fd = shared->notice_fds[1] = shared_keep(shared, open("/dev/null", O_RDWR | O_CLOEXEC));
	/* There is no keeper to pass the barriers. */
	shared->acknowledged = UINT64_MAX;
	return view_new(shared, &spec);
}

static void end_view(struct view *view)
{
	struct shared *shared = view->shared;

	view_free(view);
	for (int fd = 0; fd < shared->descriptor_count; fd++)
		if (shared->descriptors[fd].kind)
			close(fd);
	munmap(shared, sizeof(*shared));
}

static json_t *ask(struct view *view, const void *data, size_t size)
{
	_cleanup_close_ int fd = file_from_memory("request", data, size);
	struct control control = {.view = view, .count = 1};
	json_t *reply = NULL;
	int pair[2];

	REQUIRE(message_pair(pair) == 0 && message_send_fd(pair[0], fd) == 0);
	control.clients[0] = (struct client){.fd = pair[1], .arrived = clock_now()};
	control_serve(&control, (struct pollfd[]){{0}, {.revents = POLLIN}});
	while (control.count) {
		if (control.clients[0].applied)
			view_run_due_work(view);
		else
			REQUIRE(clock_wait_readable(jobs_fd(view->jobs), clock_now() + 20 * SECOND) == 0);
		jobs_collect(view->jobs);
		control_serve(&control, (struct pollfd[2]){{0}});
	}
	message_receive(pair[0], &reply);
	close(pair[0]);
	return reply;
}

static json_t *ask_text(struct view *view, const char *text)
{
	return ask(view, text, strlen(text));
}

/* Even a reader of a SQLite file writes beside it, so no input may name one of the machine's. */
static bool names_real_store(const json_t *request)
{
	const json_t *policy = json_object_get(json_object_get(request, "spec"), "policy");
	const char *path = json_get_string(json_object_get(policy, "session_db"), "path");

	return path && (!text_after(path, FUZZ_HOME "/") || strstr(path, ".."));
}

/* Only an update that succeeds changes the policy, and a worker that took over would find the same one. */
static void check_policy(struct view *view, const json_t *expected)
{
	_cleanup_json_ json_t *pong = ask_text(view, "{\"command\": \"ping\"}");
	_cleanup_json_ json_t *status = ask_text(view, "{\"command\": \"status\"}");
	_cleanup_json_ json_t *stored = NULL;

	REQUIRE(json_equal(json_object_get(pong, "spec"), expected) && json_object_get(status, "manifest"));
	REQUIRE(message_from_file(view->shared->spec_fd, &stored) == 0 && json_equal(stored, expected));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_json_ json_t *request = json_loadb((const char *)data, size, 0, NULL);
	_cleanup_json_ json_t *before = NULL;
	_cleanup_json_ json_t *reply = NULL;
	struct view *view;

	if (names_real_store(request))
		return 0;
	view = start_view();
	before = json_incref(view->rules->spec.json);
	reply = ask(view, data, size);
	REQUIRE(!reply == !json_is_object(request));
	check_policy(view, json_object_get(reply, "not_revoked") ? json_object_get(request, "spec") : before);
	end_view(view);
	return 0;
}
