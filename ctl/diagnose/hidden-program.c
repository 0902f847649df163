#include "diagnose/hidden-program.h"

#include <dirent.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "diagnose/path-walk.h"
#include "policy/env.h"

#define ENTRY_LIMIT 500

void search_path_split(const struct spec *spec, struct strings *out)
{
	_cleanup_free_ char *value = policy_env_value(spec->policy, spec->session, "PATH");

	for (char *rest = value, *directory; (directory = strsep(&rest, ":"));)
		if (*directory == '/')
			strings_add(out, directory);
}

static bool is_program(const char *path, struct stat *ret_stat)
{
	return stat(path, ret_stat) == 0 && S_ISREG(ret_stat->st_mode) && access(path, X_OK) == 0;
}

static bool is_reachable(const struct path_context *context, const char *path)
{
	_cleanup_walk_ struct walk walk = {0};

	walk_open(context, path, false, &walk);
	/* The walk reads, and a program need not be readable. */
	return !walk.error || walk.reason == REASON_HOST_PERMISSIONS;
}

size_t search_path_depth(const struct path_context *context, const struct strings *directories, const char *name)
{
	struct stat st;

	if (!name || strchr(name, '/'))
		return 0;
	for (size_t i = 0; i < directories->count; i++) {
		_cleanup_free_ char *path = path_join(directories->items[i], name);

		if (is_program(path, &st) && is_reachable(context, path))
			return i + 1;
	}
	return directories->count;
}

bool hidden_program_find(const struct path_context *context, const char *name, struct hidden_program *ret)
{
	_cleanup_hidden_program_ struct hidden_program found = {0};
	_cleanup_strings_ struct strings directories = {0};
	struct stat wanted = {0}, st;

	if (!strchr(name, '/'))
		search_path_split(&context->rules->spec, &directories);
	for (size_t i = 0; i < directories.count && !found.replacement; i++) {
		_cleanup_free_ char *path = path_join(directories.items[i], name);

		if (!is_program(path, &st))
			continue;
		if (is_reachable(context, path)) {
			/* A hidden link to the very program that the sandbox finds changes nothing. */
			if (!found.path || (st.st_dev == wanted.st_dev && st.st_ino == wanted.st_ino))
				return false;
			found.replacement = TAKE(path);
		} else if (!found.path) {
			found = (struct hidden_program){xstrdup(directories.items[i]), TAKE(path)};
			wanted = st;
		}
	}
	if (!found.path)
		return false;
	*ret = found;
	found = (struct hidden_program){0};
	return true;
}

void hidden_programs_in(const struct path_context *context, const char *directory, struct strings *out)
{
	_cleanup_strings_ struct strings missing = {0};
	DIR *listing = opendir(directory);
	size_t seen = 0;

	for (const struct dirent *entry; listing && seen++ < ENTRY_LIMIT && (entry = readdir(listing));) {
		_cleanup_hidden_program_ struct hidden_program program = {0};

		if (hidden_program_find(context, entry->d_name, &program) && text_equal(program.directory, directory))
			strings_add(program.replacement ? out : &missing, entry->d_name);
	}
	if (listing)
		closedir(listing);
	strings_sort_unique(out);
	strings_sort_unique(&missing);
	for (size_t i = 0; i < missing.count; i++)
		strings_add(out, missing.items[i]);
}

void hidden_program_clear(struct hidden_program *program)
{
	free(program->directory);
	free(program->path);
	free(program->replacement);
	*program = (struct hidden_program){0};
}
