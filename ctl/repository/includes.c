#include "repository/includes.h"

#include <fnmatch.h>
#include <pwd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "repository/real-path.h"

bool include_is(const struct git_setting *setting)
{
	return git_setting_is(setting, setting->subsection ? "includeif" : "include", "path");
}

char *include_expand_home(const char *value, const char *home)
{
	size_t length = strcspn(value, "/");

	if (*value == '~' && length > 1) {
		_cleanup_free_ char *name = xstrndup(value + 1, length - 1);
		const struct passwd *user = getpwnam(name);

		home = user ? user->pw_dir : NULL;
	}
	return *value == '~' && home ? xasprintf("%s%s", home, value + length) : xstrdup(value);
}

/* Without FNM_PATHNAME `*` matches slashes too, so this matches whatever git's pattern does, and a little more. */
static bool matches_git_dir(const char *pattern, const char *directory, const char *home, const char *git_dir,
			    int flags)
{
	_cleanup_free_ char *expanded = include_expand_home(pattern, home);
	_cleanup_free_ char *anchored = *expanded == '/' || text_after(expanded, "./")
						? real_path(directory, expanded, NULL)
						: xasprintf("*/%s", expanded);
	_cleanup_buffer_ struct buffer glob = {0};

	for (const char *at = anchored; *at; at++) {
		buffer_add_char(&glob, *at);
		if (text_after(at, "**/"))
			at += 2;
	}
	if (text_ends_with(pattern, "/"))
		buffer_add(&glob, text_ends_with(anchored, "/") ? "*" : "/*");
	return fnmatch(buffer_text(&glob), git_dir, flags) == 0;
}

bool include_may_apply(const struct git_setting *setting, const char *directory, const char *home, const char *git_dir)
{
	const char *condition = setting->subsection ? setting->subsection : "";
	const char *exact = text_after(condition, "gitdir:"), *folded = text_after(condition, "gitdir/i:");

	/* Without a repository the session may make one, anywhere in its directory. */
	if (!git_dir || (!exact && !folded))
		return true;
	return matches_git_dir(exact ? exact : folded, directory, home, git_dir, exact ? 0 : FNM_CASEFOLD);
}
