#include "policy/profiles.h"

#include <dirent.h>

#include "base/alloc.h"
#include "base/process.h"
#include "base/text.h"

#define SUFFIX ".json"

static void list_directory(const char *path, struct strings *out)
{
	DIR *directory = path ? opendir(path) : NULL;

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (*entry->d_name != '.' && text_ends_with(entry->d_name, SUFFIX) && text_is_utf8(entry->d_name))
			strings_push(out, xstrndup(entry->d_name, strlen(entry->d_name) - strlen(SUFFIX)));
	closedir(directory);
	strings_sort_unique(out);
}

void profile_list(struct strings *out)
{
	_cleanup_free_ char *directory = process_find_data("profiles");

	list_directory(directory, out);
}

static void report_unknown(const char *name, const struct strings *names, struct error *err)
{
	const char *near = text_near(name, (const char *const *)names->items);
	_cleanup_buffer_ struct buffer all = {0};

	if (near)
		error_set(err, ERR_POLICY_INVALID, "unknown profile \"%.100s\"; did you mean \"%s\"?", name, near);
	else
		error_set(err, ERR_POLICY_INVALID, "unknown profile \"%.100s\"", name);
	for (size_t i = 0; i < names->count; i++)
		buffer_printf(&all, "%s%s", i ? ", " : "", names->items[i]);
	error_record_hint(err, "name a shipped profile (%s), or a file by a path that has a /, such as \"./%.100s\"",
			  buffer_text(&all), strchr(name, '.') ? name : "team.json");
}

char *profile_find(const char *name, struct error *err)
{
	_cleanup_free_ char *directory = process_find_data("profiles");
	_cleanup_strings_ struct strings names = {0};

	list_directory(directory, &names);
	if (strings_contain(&names, name))
		return xasprintf("%s/%s" SUFFIX, directory, name);
	if (names.count)
		report_unknown(name, &names, err);
	else
		error_set(err, ERR_INSTALL_INCOMPLETE,
			  "cannot find share/isoview/profiles, which is installed with isoctl");
	return NULL;
}
