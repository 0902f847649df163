#include "wrap/settings.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "policy/variables.h"
#include "sandbox/bwrap-find.h"
#include "wrap/translate.h"

#define SETTINGS_FILE "settings.json"
/* What the kernel reads of a script's first line. */
#define INTERPRETER_LINE_LIMIT 255

int wrap_load_policy(const struct policy_request *request, struct loaded_policy *ret, struct error *err)
{
	_cleanup_json_ json_t *defaults = json_pack("{s:s}", "existence", "shown");
	struct policy_request with_defaults = *request;

	with_defaults.defaults = defaults;
	return policy_load(&with_defaults, ret, err) < 0 ? -1 : translate_check_policy(ret->policy, err);
}

int wrap_settings_complete(struct wrap_settings *settings, struct error *err)
{
	if (settings->session && session_id_check(settings->session, err) < 0)
		return -1;
	settings->bwrap = bwrap_find();
	return settings->bwrap ? 0 : error_set(err, ERR_BWRAP_UNAVAILABLE, "bubblewrap (bwrap) is not on PATH");
}

static char *script_text(const char *program)
{
	_cleanup_free_ char *direct = xasprintf("#!%s " WRAP_SCRIPT_OPTION "\n", program);
	_cleanup_free_ char *quoted = text_shell_quote(program);

	if (strlen(direct) <= INTERPRETER_LINE_LIMIT && !strpbrk(program, " \t\n"))
		return TAKE(direct);
	return xasprintf("#!/bin/sh\nexec %s " WRAP_SCRIPT_OPTION " \"$0\" \"$@\"\n", quoted);
}

/* By rename, because another `wrap` may be writing the same file, and its program reading it. */
static int save_file(const char *directory, const char *name, const char *text, mode_t mode)
{
	_cleanup_free_ char *path = path_join(directory, name);
	_cleanup_free_ char *temporary = xasprintf("%s.XXXXXX", path);
	_cleanup_buffer_ struct buffer saved = {0};
	int fd, r;

	if (file_read_path(path, strlen(text), &saved) >= 0 && text_equal(buffer_text(&saved), text))
		return 0;
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return negative_errno(-1);
	r = file_write(fd, text, strlen(text));
	if (r >= 0)
		r = negative_errno(fchmod(fd, mode));
	close(fd);
	if (r >= 0)
		r = negative_errno(rename(temporary, path));
	if (r < 0)
		unlink(temporary);
	return r;
}

int wrap_settings_save(struct wrap_settings *settings, struct error *err)
{
	_cleanup_free_ char *found = process_find_own(WRAP_PROGRAM, err);
	_cleanup_free_ char *program = found ? realpath(found, NULL) : NULL;
	_cleanup_free_ char *script = found ? script_text(program ? program : found) : NULL;
	_cleanup_free_ char *script_path = NULL;
	_cleanup_buffer_ struct buffer text = {0};
	_cleanup_json_ json_t *json = json_pack(
		"{s:s*, s:o, s:o, s:o, s:s, s:s, s:O, s:O}", "session", settings->session, "session_from",
		json_text(settings->session_from), "bwrap", json_text(settings->bwrap), "script", json_text(script),
		"state_dir", settings->dirs.state_dir, "runtime_dir", settings->dirs.runtime_dir, "policy",
		settings->policy.policy, "source", settings->policy.source);
	int r;

	if (!script)
		return -1;
	json_print(&text, json, JSON_COMPACT | JSON_SORT_KEYS);
	settings->script_dir =
		xasprintf("%s/wrap/%.24s", settings->dirs.state_dir, digest_of(text.data, text.length).hex);
	script_path = path_join(settings->script_dir, "bwrap");
	if ((r = file_make_directories(settings->script_dir, 0700)) < 0 ||
	    (r = save_file(settings->script_dir, SETTINGS_FILE, buffer_text(&text), 0600)) < 0 ||
	    (r = save_file(settings->script_dir, "bwrap", script, 0700)) < 0)
		return error_set_errno(err, ERR_STATE_IO, r, "cannot write the files in %s", settings->script_dir);
	/* A search of PATH would pass it by, and find the real bubblewrap. */
	if (strchr(script_path, ':') || access(script_path, X_OK) < 0) {
		error_set(err, ERR_STATE_IO, "%s cannot be on PATH: it has a colon, or is mounted noexec", script_path);
		return error_hint(err, "set ISOVIEW_STATE_DIR to another directory");
	}
	return 0;
}

static int load_saved(const char *script, struct wrap_settings *ret, struct error *err)
{
	_cleanup_free_ char *real = realpath(script, NULL);
	_cleanup_free_ char *path = NULL;
	_cleanup_buffer_ struct buffer text = {0};
	const char *bwrap, *state_dir, *runtime_dir;
	json_t *policy, *source;
	int r;

	ret->script_dir = path_parent(real ? real : script);
	path = path_join(ret->script_dir, SETTINGS_FILE);
	r = file_read_path(path, 4 * POLICY_SIZE_LIMIT, &text);
	ret->json = r < 0 ? NULL : json_loads(buffer_text(&text), 0, NULL);
	if (json_unpack(ret->json, "{s:s, s:s, s:s, s:o, s:o}", "bwrap", &bwrap, "state_dir", &state_dir, "runtime_dir",
			&runtime_dir, "policy", &policy, "source", &source) < 0) {
		error_set_errno(err, ERR_STATE_IO, r < 0 ? r : EBADMSG, "cannot read the settings of isoctl wrap in %s",
				path);
		return error_hint(err, "start the program again with isoctl wrap");
	}
	ret->session = json_get_string(ret->json, "session");
	ret->session_from = json_get_string(ret->json, "session_from");
	ret->bwrap = xstrdup(bwrap);
	ret->dirs = (struct dirs){xstrdup(state_dir), xstrdup(runtime_dir)};
	ret->policy = (struct loaded_policy){json_incref(policy), json_incref(policy), json_incref(source)};
	return translate_check_policy(policy, err);
}

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

int wrap_settings_load(const char *script, struct wrap_settings *ret, struct error *err)
{
	_cleanup_json_ json_t *variables = json_object();
	_cleanup_free_ char *directory = NULL;
	struct policy_request request = {variable(WRAP_VARIABLE "_POLICY")};

	*ret = (struct wrap_settings){0};
	if (!script)
		script = variable(WRAP_VARIABLE);
	if (script)
		return load_saved(script, ret, err);
	directory = getcwd(NULL, 0);
	variables_set_cwd(variables, directory);
	request.origin = (struct pattern_origin){dirs_home(), directory, variables};
	ret->session = variable(WRAP_VARIABLE "_SESSION");
	ret->session_from = variable(WRAP_VARIABLE "_SESSION_FROM");
	if (ret->session && ret->session_from)
		return error_set(err, ERR_USAGE,
				 "both " WRAP_VARIABLE "_SESSION and " WRAP_VARIABLE "_SESSION_FROM are set");
	return wrap_settings_complete(ret, err) < 0 ? -1 : wrap_load_policy(&request, &ret->policy, err);
}

void wrap_settings_clear(struct wrap_settings *settings)
{
	free(settings->bwrap);
	free(settings->script_dir);
	dirs_clear(&settings->dirs);
	loaded_policy_clear(&settings->policy);
	json_decref(settings->json);
	*settings = (struct wrap_settings){0};
}

char *wrap_settings_strip_path(const struct wrap_settings *settings, const char *search_path)
{
	_cleanup_free_ char *copy = xstrdup(search_path);
	struct buffer kept = {0};
	size_t count = 0;

	for (char *rest = copy, *directory; (directory = strsep(&rest, ":"));)
		if (!text_equal(directory, settings->script_dir))
			buffer_printf(&kept, "%s%s", count++ ? ":" : "", directory);
	return buffer_take(&kept);
}
