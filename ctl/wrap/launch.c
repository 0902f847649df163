#include "wrap/launch.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
#include "server/mount.h"
#include "server/session-dir.h"
#include "session/lifecycle.h"
#include "session/private-dir.h"
#include "session/wrapped.h"
#include "wrap/arguments.h"

struct view_start {
	struct spec spec;
	struct rules *rules;
	struct launch launch;
};

struct wrapped_call {
	const struct command_line *line;
	const struct wrap_settings *settings;
	char *id;
	struct registry registry;
	struct session session;
	struct spec given; /* with what every view has of the policy given to `wrap` */
	struct translation translation;
	struct view_start *views;
	size_t view_count;
	struct strings view_paths;
	struct strings options; /* for the real bubblewrap */
	bool recorded;
};

static int choose_id(struct wrapped_call *call, struct error *err)
{
	const char *from = call->settings->session_from;
	const char *id = from ? command_line_variable(call->line, from, getenv(from)) : call->settings->session;

	/* Programs try bubblewrap out before they have a session. */
	call->id = id && *id ? xstrdup(id) : xasprintf("wrap-%.12s", digest_random().hex);
	return session_id_check(call->id, err) < 0 ? error_prefix(err, "%s", from ? from : "the id") : 0;
}

static int open_registry(struct wrapped_call *call, struct error *err)
{
	const struct dirs *saved = &call->settings->dirs;
	struct registry *registry = &call->registry;

	if (!saved->state_dir)
		return registry_open(registry, err);
	registry->dirs = (struct dirs){xstrdup(saved->state_dir), xstrdup(saved->runtime_dir)};
	return dirs_prepare(&registry->dirs, err) < 0 ? -1
						      : store_open(registry->dirs.state_dir, &registry->store, err);
}

static int check_namespaces(const struct command_line *line, struct error *err)
{
	for (size_t i = 0; geteuid() != 0 && i < line->count; i++)
		if (line->arguments[i].option->kind == OPTION_NAMESPACE)
			return argument_refuse(&line->arguments[i], err,
					       "an ordinary user's view is mounted in a user namespace of its own, "
					       "from which no other can be used");
	return 0;
}

static int translate_call(struct wrapped_call *call, struct error *err)
{
	const struct loaded_policy *given = &call->settings->policy;
	_cleanup_json_ json_t *policy = translate_policy(given->policy);
	_cleanup_json_ json_t *own = json_copy(given->policy);
	_cleanup_rules_ struct rules *rules = NULL;
	_cleanup_spec_ struct spec spec = {0};

	if (session_make_spec(&call->registry.dirs, call->id, &(struct loaded_policy){policy, policy, given->source},
			      &spec, err) < 0)
		return -1;
	json_object_del(spec.json, "layers");
	/* It has no effect here, and its values may be secrets. */
	json_object_del(own, "env");
	json_object_set_new(spec.json, "wrap",
			    json_pack("{s:s, s:o, s:O}", "view", "", "writable",
				      translate_writable(call->line, &this_machine), "policy", own));
	spec_from_json(spec.json, &call->given);
	rules = rules_new(&call->given, NULL, NULL);
	return translate(call->line, &this_machine, given->policy, rules, &call->translation, err);
}

static int prepare_view(struct wrapped_call *call, json_t *translated, struct view_start *view, struct error *err)
{
	_cleanup_json_ json_t *json = json_copy(call->given.json);
	_cleanup_free_ char *name = session_new_view_name(call->id);
	json_t *policy = json_object_get(translated, "policy"), *wrap = json_copy(call->given.wrap);

	json_object_set_new(wrap, "view", json_string(name));
	json_object_set(wrap, "mount_points", json_object_get(translated, "mount_points"));
	json_object_set_new(json, "wrap", wrap);
	json_object_set(json, "policy", policy);
	json_object_set_new(json, "policy_digest", json_string(policy_digest(policy, call->id).hex));
	spec_from_json(json, &view->spec);
	strings_push(&call->view_paths, session_dir_view_path(view->spec.runtime_dir, name));
	return session_check_spec(&view->spec, &view->rules, err);
}

static int prepare_views(struct wrapped_call *call, struct error *err)
{
	call->view_count = json_array_size(call->translation.views);
	call->views = xcalloc(call->view_count, sizeof(*call->views));
	for (size_t i = 0; i < call->view_count; i++)
		call->views[i].launch = (struct launch)LAUNCH_INIT;
	for (size_t i = 0; i < call->view_count; i++)
		if (prepare_view(call, json_array_get(call->translation.views, i), &call->views[i], err) < 0)
			return -1;
	return 0;
}

static int build_options(struct wrapped_call *call, struct error *err)
{
	_cleanup_layout_ struct layout layout = {0};

	if (layout_plan(call->views[0].rules, call->view_paths.items[0], &layout, err) < 0)
		return -1;
	for (size_t i = 0; i < call->line->count; i++) {
		const struct argument *argument = &call->line->arguments[i];

		if (text_equal(argument->option->name, "--setenv") && text_equal(argument->values[0], "PATH")) {
			strings_add(&call->options, "--setenv", "PATH");
			strings_push(&call->options, wrap_settings_strip_path(call->settings, argument->values[1]));
		} else if (!argument_destination(argument)) {
			argument_to_words(argument, NULL, &call->options);
		}
	}
	arguments_for_mounts(&call->translation.plan, &layout, &call->view_paths, &call->options);
	return 0;
}

static int lock_session(struct wrapped_call *call, struct error *err)
{
	struct session *session = &call->session;

	if (session_lock_record(&call->registry, call->id, session, err) < 0)
		return -1;
	if (session_dir_is_served(session->runtime_dir, call->id))
		return error_set(err, ERR_SESSION_BUSY, "session %s has a view that isoctl wrap did not make",
				 call->id);
	/* Its calls are looked for in one runtime directory. */
	if (!text_equal(session->runtime_dir, call->registry.dirs.runtime_dir) &&
	    session_dir_is_served(session->runtime_dir, session->view_name))
		return error_set(err, ERR_SESSION_BUSY, "session %s is open in %s", call->id, session->runtime_dir);
	return session_dir_clean(session->runtime_dir, call->id, err) < 0 ? -1 : wrapped_sweep(session, err);
}

/* The server has its spec before anything is made, so it can clean up if this process is killed. */
static int start_server(struct view_start *view, const char *path, struct error *err)
{
	_cleanup_json_ json_t *message = NULL;
	int r;

	snprintf(view->launch.instance, sizeof(view->launch.instance), "%.32s", digest_random().hex);
	message = json_pack("{s:o, s:s}", "spec", spec_outline(&view->spec), "instance", view->launch.instance);
	if (session_start_server(&view->spec, &view->launch, err) < 0)
		return -1;
	if (message_send(view->launch.socket_fd, message) < 0 ||
	    message_send(view->launch.socket_fd, view->spec.json) < 0)
		return session_launch_wait(&view->launch, err) < 0
			       ? -1
			       : error_set(err, ERR_SERVER_FAILED, "cannot send isoviewd its view");
	r = file_make_directories(path, 0700);
	if (r < 0)
		return error_set_errno(err, ERR_RUNTIME_IO, r, "cannot make %s", path);
	return json_object_get(view->spec.policy, "private") ? private_dir_prepare(view->rules, err) : 0;
}

static int record_opening(struct wrapped_call *call, struct error *err)
{
	struct store *store = call->registry.store;

	if (store_begin(store, false, err) < 0)
		return -1;
	call->recorded = true;
	return store_end(
		store,
		store_open_session(store, call->id, call->views[0].launch.instance, call->views[0].spec.json, err),
		err);
}

static int open_views(struct wrapped_call *call, struct error *err)
{
	/* Before the namespace is made: a server that was in it would keep its own view mounted. */
	for (size_t i = 0; i < call->view_count; i++)
		if (start_server(&call->views[i], call->view_paths.items[i], err) < 0)
			return -1;
	if (record_opening(call, err) < 0 || mount_enter_namespace(geteuid() != 0, err) < 0)
		return -1;
	for (size_t i = 0; i < call->view_count; i++) {
		_cleanup_close_ int fuse_fd = mount_directly(&call->views[i].spec, call->view_paths.items[i], err);

		if (fuse_fd < 0)
			return -1;
		message_send_fd(call->views[i].launch.socket_fd, fuse_fd);
	}
	for (size_t i = 0; i < call->view_count; i++)
		if (session_launch_wait(&call->views[i].launch, err) < 0)
			return -1;
	return 0;
}

/* The sandbox gets the environment that it would have without `wrap`, and so a bwrap in it is the real one. */
static void restore_environment(const struct wrap_settings *settings)
{
	const char *search_path = getenv("PATH");
	_cleanup_free_ char *stripped = search_path ? wrap_settings_strip_path(settings, search_path) : NULL;

	if ((stripped && setenv("PATH", stripped, 1) < 0) || unsetenv(WRAP_VARIABLE) < 0)
		alloc_fail();
}

/* The options go in a file: those that came in one may hold secrets, and ps shows arguments. */
static int become_bwrap(struct wrapped_call *call, struct error *err)
{
	_cleanup_strings_ struct strings argv = {0};
	_cleanup_buffer_ struct buffer text = {0};
	int fd;

	for (size_t i = 0; i < call->options.count; i++)
		buffer_append(&text, call->options.items[i], strlen(call->options.items[i]) + 1);
	fd = file_from_memory("bwrap-args", text.data, text.length);
	if (fd < 0 || fcntl(fd, F_SETFD, 0) < 0)
		return error_set_errno(err, ERR_OUT_OF_RESOURCES, fd < 0 ? fd : errno,
				       "cannot pass bubblewrap its options");
	/* bubblewrap would have closed these. One of a directory would lead the sandbox past the view. */
	for (const struct argument *at = call->line->arguments; at < call->line->arguments + call->line->count; at++)
		if (at->fd >= 0 && at->fd != fd && !arguments_pass_fd(&call->translation.plan, at))
			fcntl(at->fd, F_SETFD, FD_CLOEXEC);
	strings_add(&argv, "bwrap", "--args");
	strings_push(&argv, xasprintf("%d", fd));
	strings_add(&argv, "--");
	strings_add_all(&argv, (const char *const *)call->line->program);
	restore_environment(call->settings);
	execv(call->settings->bwrap, argv.items);
	return error_set_errno(err, ERR_BWRAP_UNAVAILABLE, errno, "cannot run %s", call->settings->bwrap);
}

/* Each server ends by itself, once this process has gone. */
static void call_clear(struct wrapped_call *call)
{
	_cleanup_error_ struct error ignored = {0};

	if (call->recorded)
		store_close_session(call->registry.store, call->id, call->views[0].launch.instance, &ignored);
	for (size_t i = 0; i < call->view_count; i++) {
		close_fd(&call->views[i].launch.socket_fd);
		rules_free(call->views[i].rules);
		spec_clear(&call->views[i].spec);
	}
	free(call->views);
	strings_free(&call->view_paths);
	strings_free(&call->options);
	translation_clear(&call->translation);
	spec_clear(&call->given);
	session_clear(&call->session);
	registry_close(&call->registry);
	free(call->id);
}

int wrap_launch(const struct command_line *line, const struct wrap_settings *settings, struct error *err)
{
	_cleanup_(call_clear) struct wrapped_call call = {line, settings, .session = SESSION_INIT};

	if (check_namespaces(line, err) < 0 || choose_id(&call, err) < 0 || mount_check_device(err) < 0 ||
	    open_registry(&call, err) < 0)
		return -1;
	store_defer_checkpoint(call.registry.store);
	if (translate_call(&call, err) < 0 || prepare_views(&call, err) < 0 || build_options(&call, err) < 0 ||
	    lock_session(&call, err) < 0 || open_views(&call, err) < 0)
		return -1;
	call.recorded = false;
	session_clear(&call.session);
	registry_close(&call.registry);
	return become_bwrap(&call, err);
}
