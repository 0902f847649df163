#include "made-up-host.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "wrap/arguments.h"
#include "wrap/settings.h"

const struct made_up_file made_up_files[] = {
	{"/", FILE_DIRECTORY},
	{"/box", FILE_DIRECTORY},
	{"/box/empty", FILE_REGULAR},
	{"/box/link", FILE_LINK, "/box/work"},
	{"/box/own", FILE_DIRECTORY},
	{"/box/own/state.db", FILE_REGULAR},
	{"/box/socket", FILE_SOCKET},
	{"/box/void", FILE_DIRECTORY},
	{"/box/work", FILE_DIRECTORY},
	{"/box/work/*", FILE_REGULAR},
	{"/box/work/key", FILE_REGULAR},
	{"/box/work/src", FILE_DIRECTORY},
	{"/box/work/src/main.c", FILE_REGULAR},
	{"/dev", FILE_DIRECTORY},
	{"/dev/null", FILE_DEVICE},
	{"/tools", FILE_DIRECTORY},
	{"/tools/cc", FILE_REGULAR},
	{0},
};

static const struct made_up_file *find(const char *path)
{
	const struct made_up_file *file = made_up_files;

	while (file->path && !text_equal(file->path, path))
		file++;
	return file;
}

static enum file_type look(const char *path, char **ret_target)
{
	if (ret_target && find(path)->target)
		*ret_target = xstrdup(find(path)->target);
	return find(path)->type;
}

static int resolve(const char *path, char **ret_path)
{
	const struct made_up_file *file = find(path);

	*ret_path = file->path ? xstrdup(file->target ? file->target : path) : NULL;
	return file->path ? 0 : -ENOENT;
}

static char *find_fd(int fd)
{
	return fd == 5 ? xstrdup("/box/work") : NULL;
}

static bool is_empty(const char *path)
{
	return text_equal(path, "/box/empty") || text_equal(path, "/box/void");
}

static bool fd_is_empty(int fd)
{
	return fd == 3;
}

static int consume_fd(int fd, struct buffer *out)
{
	static const char options[] = "--ro-bind\0/tools\0/tools";

	if (fd == 4)
		buffer_append(out, options, sizeof(options));
	return fd == 3 || fd == 4 ? 0 : -EBADF;
}

static void list_root(struct strings *out)
{
	strings_add(out, "box", "dev", "tools");
}

static const struct machine machine = {look, resolve, find_fd, is_empty, fd_is_empty, consume_fd, list_root};

struct rules *made_up_rules(json_t *policy, json_t *mount_points)
{
	_cleanup_spec_ struct spec spec = {0};
	_cleanup_json_ json_t *json = json_pack("{s:O, s:s, s:s, s:s, s:s, s:{s:s, s:O*}}", "policy", policy, "session",
						"me", "policy_digest", "", "state_dir", "/box/own", "runtime_dir",
						"/box/own", "wrap", "view", "me", "mount_points", mount_points);

	if (spec_from_json(json, &spec) < 0)
		abort();
	return rules_new(&spec, NULL, NULL);
}

int made_up_translate(const char *line, const char *policy, struct made_up_call *ret, struct error *err)
{
	_cleanup_free_ char *copy = xstrdup(line);
	_cleanup_buffer_ struct buffer text = {0};
	_cleanup_loaded_policy_ struct loaded_policy given = {0};
	_cleanup_json_ json_t *kept = NULL;
	_cleanup_rules_ struct rules *rules = NULL;
	_cleanup_strings_ struct strings views = {0};

	*ret = (struct made_up_call){0};
	for (char *rest = copy; rest;)
		strings_add(&ret->words, strsep(&rest, " "));
	buffer_add(&text, policy);
	/* The line first: most of the fuzzer's end there. */
	if (command_line_parse(ret->words.items, &machine, &ret->line, err) < 0 ||
	    wrap_load_policy(&(struct policy_request){"policy.json", &text, .origin = {"/box", "/box"}}, &given, err) <
		    0)
		return -1;
	kept = translate_policy(given.policy);
	rules = made_up_rules(kept, NULL);
	if (translate(&ret->line, &machine, given.policy, rules, &ret->translation, err) < 0)
		return -1;
	for (int i = 0; i < ret->translation.plan.view_count; i++)
		strings_push(&views, xasprintf("@%d", i));
	arguments_for_mounts(&ret->translation.plan, &(struct layout){0}, &views, &ret->mounts);
	return 0;
}

void made_up_call_clear(struct made_up_call *call)
{
	strings_free(&call->mounts);
	translation_clear(&call->translation);
	command_line_clear(&call->line);
	strings_free(&call->words);
}
