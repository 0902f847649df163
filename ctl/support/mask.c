/* Masks names, paths and messages. */
#include "support/mask.h"

#include <ctype.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/pattern.h"
#include "session/dirs.h"

/* Names that every machine has, or that say which well-known thing a program was looking for. */
static const char public_names[] =
	". .. bin boot dev etc home lib lib32 lib64 libexec local media mnt opt proc run sbin share srv sys tmp usr "
	"var "
	"include fuse self user null tty ssl certs passwd group shadow hosts resolv.conf ld.so.preload selinux "
	"isoview .isoview isoctl isoviewd isoview-init isoview-bundle isoview-collect isoview-supervisor isoview-bwrap "
	"isoview-changes bwrap "
	"state state.db view control "
	".cache .config .local .npm .npmrc .netrc .ssh .gnupg .aws .kube .docker .env .git .gitconfig "
	"node_modules package.json pyvenv.cfg HEAD manifests skills sessions SKILL.md "
	"PATH HOME USER LOGNAME TERM TZ LANG";
static const char public_extensions[] = ".json .jsonl .db .db-wal .db-shm .db-journal .tmp .md .sh .py .js .so .conf";

/* Adds the path both as given and with symlinks resolved. */
static void add_directory(struct strings *list, const char *path)
{
	_cleanup_free_ char *real = path ? realpath(path, NULL) : NULL;
	const char *const spellings[] = {path, real};

	for (size_t i = 0; i < COUNT_OF(spellings); i++)
		if (spellings[i] && *spellings[i] == '/' && spellings[i][1])
			strings_push(list, text_to_utf8(spellings[i]));
}

static void add_directories(struct mask *mask)
{
	_cleanup_free_ char *search_path = xstrdup(getenv("PATH") ? getenv("PATH") : "");
	_cleanup_free_ char *self = file_read_link(AT_FDCWD, "/proc/self/exe");
	_cleanup_dirs_ struct dirs dirs = {0};
	_cleanup_error_ struct error ignored = {0};

	dirs_find(&dirs, &ignored);
	add_directory(&mask->directories, dirs.state_dir);
	add_directory(&mask->directories, dirs.runtime_dir);
	add_directory(&mask->directories, dirs_home());
	add_directory(&mask->directories, getenv("TMPDIR"));
	add_directory(&mask->directories, self);
	for (char *rest = search_path, *directory; (directory = strsep(&rest, ":"));)
		add_directory(&mask->directories, directory);
}

void mask_init(struct mask *ret, const char *session, bool full_paths)
{
	/* "root" is not private, and isoview's own messages use the word. */
	const struct passwd *user = geteuid() ? getpwuid(geteuid()) : NULL;
	struct utsname machine;

	*ret = (struct mask){full_paths, session, json_object()};
	if (user && *user->pw_name)
		strings_add(&ret->user_and_host, user->pw_name);
	if (uname(&machine) == 0 && *machine.nodename)
		strings_add(&ret->user_and_host, machine.nodename);
	add_directory(&ret->homes, dirs_home());
	add_directories(ret);
}

void mask_clear(struct mask *mask)
{
	json_decref(mask->tokens);
	strings_free(&mask->homes);
	strings_free(&mask->user_and_host);
	strings_free(&mask->directories);
	strings_free(&mask->hidden_sessions);
}

void mask_add_session(struct mask *mask, const char *id, const char *runtime_dir)
{
	if (runtime_dir && !strings_contain(&mask->directories, runtime_dir))
		add_directory(&mask->directories, runtime_dir);
	if (id && *id && !text_equal(id, mask->session) && (mask->session || !mask->full_paths))
		strings_add(&mask->hidden_sessions, id);
}

const char *mask_token(struct mask *mask, const char *text)
{
	if (!json_object_get(mask->tokens, text))
		json_object_set_new_nocheck(mask->tokens, text,
					    json_sprintf("name-%zu", json_object_size(mask->tokens) + 1));
	return json_get_string(mask->tokens, text);
}

/* The length of the longest of `words` that stands at `at` and is not part of a longer word, or 0. */
static size_t word_length_at(const struct strings *words, const char *text, const char *at)
{
	size_t longest = 0;

	if (at > text && isalnum((unsigned char)at[-1]))
		return 0;
	for (size_t i = 0; i < words->count; i++) {
		const char *rest = *at == *words->items[i] ? text_after(at, words->items[i]) : NULL;

		if (rest && !isalnum((unsigned char)*rest) && (size_t)(rest - at) > longest)
			longest = (size_t)(rest - at);
	}
	return longest;
}

static bool mentions(const struct strings *words, const char *text)
{
	for (const char *at = text; *at; at++)
		if (word_length_at(words, text, at))
			return true;
	return false;
}

static bool may_show(const struct mask *mask, const char *name, bool always)
{
	bool own = text_equal(name, mask->session);

	if (mask->full_paths && !always)
		return own || !mentions(&mask->hidden_sessions, name);
	if (!own && !text_is_listed(public_names, name) && !text_is_listed(public_extensions, name))
		return false;
	return !mentions(&mask->user_and_host, name) && (own || !strings_contain(&mask->hidden_sessions, name));
}

static void add_name(struct mask *mask, struct buffer *out, const char *start, size_t length, bool always)
{
	_cleanup_free_ char *name = xstrndup(start, length);
	_cleanup_free_ char *stem = NULL;
	const char *extension = strrchr(name, '.');

	if (!length || may_show(mask, name, always)) {
		buffer_add(out, name);
		return;
	}
	if (!extension || extension == name || !text_is_listed(public_extensions, extension))
		extension = name + length;
	stem = xstrndup(name, (size_t)(extension - name));
	buffer_printf(out, "%s%s", *extension && may_show(mask, stem, true) ? stem : mask_token(mask, stem), extension);
}

char *mask_name(struct mask *mask, const char *name)
{
	struct buffer out = {0};

	add_name(mask, &out, name, strlen(name), false);
	return buffer_take(&out);
}

/* The length of the "/", wildcard or ${session} at `at`, or 0. These are never masked. */
static size_t pattern_syntax_length(const char *at)
{
	return text_after(at, PATTERN_SESSION) ? strlen(PATTERN_SESSION) : *at && strchr("/*?", *at);
}

char *mask_path(struct mask *mask, const char *path, bool always)
{
	struct buffer out = {0};

	for (size_t i = 0; (always || !mask->full_paths) && !out.length && i < mask->homes.count; i++) {
		if (path_covers(mask->homes.items[i], path)) {
			buffer_add(&out, "~");
			path += strlen(mask->homes.items[i]);
		}
	}
	while (*path) {
		size_t length = 0, syntax;

		while (!(syntax = pattern_syntax_length(path + length)) && path[length])
			length++;
		add_name(mask, &out, path, length, always);
		buffer_append(&out, path + length, syntax);
		path += length + syntax;
	}
	return buffer_take(&out);
}

/* The length of the path at `at`. It ends at a space, unless the text up to there is a prefix of a known directory. */
static size_t path_length_at(const struct mask *mask, const char *at)
{
	size_t length = 0;

	for (size_t i = 0; i < mask->directories.count; i++) {
		const char *known = mask->directories.items[i];

		for (size_t same = 0; known[same] && known[same] == at[same]; same++)
			length = same + 1 > length ? same + 1 : length;
	}
	length += strcspn(at + length, " \n");
	return length - (strchr(":,;", at[length - 1]) != NULL);
}

char *mask_message(struct mask *mask, const char *message, bool names_sessions)
{
	struct buffer out = {0};

	for (const char *at = message; *at;) {
		size_t length = *at == '/'       ? path_length_at(mask, at)
				: names_sessions ? word_length_at(&mask->hidden_sessions, message, at)
						 : 0;
		_cleanup_free_ char *part = NULL;
		_cleanup_free_ char *path = NULL;

		if (!length && !mask->full_paths)
			length = word_length_at(&mask->user_and_host, message, at);
		if (!length) {
			buffer_add_char(&out, *at++);
			continue;
		}
		part = xstrndup(at, length);
		path = *at == '/' ? mask_path(mask, part, false) : NULL;
		buffer_add(&out, path ? path : mask_token(mask, part));
		at += length;
	}
	return buffer_take(&out);
}
