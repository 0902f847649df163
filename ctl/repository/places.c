#include "repository/places.h"

#include "base/path.h"
#include "base/text.h"

/* With all that they hold, except for what lies beneath one of project_parents. */
static const char *const system_trees[] = {"/bin",    "/boot", "/dev", "/etc",  "/lib", "/lib32", "/lib64",
					   "/libx32", "/proc", "/run", "/sbin", "/sys", "/usr"};
static const char *const project_parents[] = {"/dev/shm", "/run/media", "/usr/local/src", "/usr/src"};
/* Only these themselves. */
static const char *const system_directories[] = {"/",        "/home",    "/media",     "/mnt",    "/opt",
						 "/root",    "/srv",     "/tmp",       "/var",    "/var/cache",
						 "/var/lib", "/var/log", "/var/spool", "/var/tmp"};

static bool is_beneath(const char *directory, const char *path)
{
	return path_covers(directory, path) && !text_equal(directory, path);
}

static bool is_system_directory(const struct strings *homes, const char *path)
{
	for (size_t i = 0; i < COUNT_OF(system_directories); i++)
		if (text_equal(system_directories[i], path))
			return true;
	for (size_t i = 0; i < COUNT_OF(project_parents); i++)
		if (is_beneath(project_parents[i], path))
			return false;
	for (size_t i = 0; i < COUNT_OF(system_trees); i++) {
		bool in_home = false;

		/* A home such as /usr/home/NAME is no part of the system. One such as /usr/sbin has no projects. */
		for (size_t k = 0; k < homes->count; k++)
			in_home = in_home ||
				  (is_beneath(system_trees[i], homes->items[k]) && is_beneath(homes->items[k], path));
		if (path_covers(system_trees[i], path))
			return !in_home;
	}
	return false;
}

const char *place_refusal(const struct spec *spec, const struct strings *homes, const char *path)
{
	for (size_t i = 0; i < homes->count; i++)
		if (path_covers(path, homes->items[i]))
			return text_equal(path, homes->items[i]) ? "the home directory" : "above the home directory";
	if (path_covers(spec->state_dir, path) || path_covers(spec->runtime_dir, path))
		return "one of isoview's own directories";
	return is_system_directory(homes, path) ? "a system directory" : NULL;
}

bool place_is_in_dot_directory(const struct strings *homes, const char *path)
{
	for (size_t i = 0; i < homes->count; i++) {
		const char *rest = text_after(path, homes->items[i][1] ? homes->items[i] : "");

		if (rest && text_after(rest, "/."))
			return true;
	}
	return false;
}
