#include "diagnose/installation.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "diagnose/roots.h"
#include "diagnose/tools.h"

/* The kernel's BINPRM_BUF_SIZE. */
#define SHEBANG_LIMIT 256

static bool is_program(const char *path)
{
	struct stat st;

	return stat(path, &st) == 0 && S_ISREG(st.st_mode) && (st.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH));
}

char *installation_find_program(const char *name, const char *search_path, const char *directory)
{
	_cleanup_free_ char *copy = xstrdup(search_path ? search_path : "");

	if (strchr(name, '/')) {
		_cleanup_free_ char *path = *name == '/' ? xstrdup(name) : path_join(directory, name);

		return is_program(path) ? TAKE(path) : NULL;
	}
	for (char *rest = copy, *entry; (entry = strsep(&rest, ":"));) {
		_cleanup_free_ char *path = path_join(entry, name);

		if (*entry == '/' && is_program(path))
			return TAKE(path);
	}
	return NULL;
}

char *installation_interpreter(const char *path, const char *search_path)
{
	_cleanup_close_ int fd = is_program(path) ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	char line[SHEBANG_LIMIT + 1] = "", *rest = NULL, *word;

	if (fd < 0 || read(fd, line, SHEBANG_LIMIT) < 0 || !text_after(line, "#!"))
		return NULL;
	line[strcspn(line, "\n")] = '\0';
	word = strtok_r(line + strlen("#!"), " \t", &rest);
	if (word && text_equal(path_name(word), "env"))
		while ((word = strtok_r(NULL, " \t", &rest)) && (*word == '-' || strchr(word, '=')))
			;
	return word && text_is_utf8(word) ? installation_find_program(word, search_path, "/") : NULL;
}

static bool is_known_installation(const char *directory)
{
	const json_t *mark;
	size_t i;

	json_array_foreach (tools_list("installation_marks"), i, mark) {
		_cleanup_free_ char *path = path_join(directory, json_string_value(mark));

		if (access(path, F_OK) == 0)
			return true;
	}
	return tools_match("installations", directory);
}

void installation_roots(const char *path, struct strings *out)
{
	_cleanup_free_ char *resolved = root_resolve(path);
	_cleanup_free_ char *parent = path_parent(resolved);
	struct stat st;

	for (const char *end = resolved; (end = strchr(end + 1, '/'));) {
		_cleanup_free_ char *directory = xstrndup(resolved, (size_t)(end - resolved));

		if (is_known_installation(directory))
			strings_add(out, directory);
	}
	if (tools_match("program_directories", path_name(parent))) {
		if (is_program(resolved))
			strings_push(out, path_parent(parent));
		strings_add(out, parent);
	} else if (is_program(resolved) && lstat(path, &st) == 0 && S_ISLNK(st.st_mode)) {
		/* A program is put on PATH by a link when it needs the files beside it. */
		strings_add(out, parent);
	}
}
