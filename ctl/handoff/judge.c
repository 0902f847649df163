#include "handoff/judge.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <regex.h>

#include "base/accents.h"
#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/handoff.h"

/* clang-format off */
static const struct {
	const char *name, *text;
} violation_names[] = {
	[VIOLATION_UNSAFE_PATH] = {"unsafe_path", "is not a safe name in a work tree"},
	[VIOLATION_OUTSIDE_ALLOW] = {"outside_allow", "is outside \"allow\""},
	[VIOLATION_INSIDE_REFUSE] = {"inside_refuse", "is inside \"refuse\""},
	[VIOLATION_SYMLINK] = {"symlink", "would be a symbolic link"},
	[VIOLATION_SUBMODULE] = {"submodule", "would be a submodule"},
	[VIOLATION_CI_WORKFLOW] = {"ci_workflow", "is a CI workflow that \"allow\" does not name"},
	[VIOLATION_LOCK_FILE] = {"lock_file", "is a lock file that \"allow\" does not name"},
	[VIOLATION_GIT_FILE] = {"git_file", "is one of git's own files, and \"allow\" does not name it"},
};

/* Globs for one or two adjacent components of a path, at any depth, after fold_name(). */
static const char *const *const protected_names[] = {
	[VIOLATION_CI_WORKFLOW] = (const char *const[]){
		".github/workflows", ".github/actions", ".gitea/workflows", ".forgejo/workflows", ".gitlab/ci",
		"*.gitlab-ci.yml", ".circleci", ".buildkite", ".woodpecker", ".woodpecker.y*ml", ".travis.yml",
		".drone.yml", ".cirrus.yml", "jenkinsfile", "azure-pipelines.y*ml", "bitbucket-pipelines.yml",
		"appveyor.yml", ".appveyor.yml", "cloudbuild.y*ml", NULL},
	[VIOLATION_LOCK_FILE] = (const char *const[]){
		"*.lock", "*.lockb", "*.lockfile", "*[.-]lock.json", "*-lock.yaml", "*.lock.hcl", "npm-shrinkwrap.json",
		"go.sum", "go.work.sum", "package.resolved", "pylock*.toml", NULL},
	[VIOLATION_GIT_FILE] = (const char *const[]){
		".gitattributes", ".gitignore", ".gitmodules", ".gitconfig", ".githooks", ".git-blame-ignore-revs",
		".mailmap", ".lfsconfig", "gitatt~[1-4]", "gitign~[1-4]", "gitmod~[1-4]", "gi7eba~[1-9]",
		"gi7d29~[1-9]", "gi250a~[1-9]", NULL},
};
/* clang-format on */

static bool is_ignored_by_hfs(uint32_t c)
{
	return (c >= 0x200c && c <= 0x200f) || (c >= 0x202a && c <= 0x202e) || (c >= 0x206a && c <= 0x206f) ||
	       c == 0xfeff;
}

/* The name that macOS or Windows would take a component for: ".GIT. " and ".git::$DATA" both are ".git" there. */
static char *fold_name(const char *name)
{
	struct buffer out = {0};

	for (size_t length; *name && *name != ':'; name += length ? length : 1) {
		uint32_t character;

		length = text_decode(name, &character);
		if (length <= 1)
			buffer_add_char(&out, (char)tolower((unsigned char)*name));
		else if (!is_ignored_by_hfs(character))
			buffer_append(&out, name, length);
	}
	while (out.length && strchr(". ", out.data[out.length - 1]))
		buffer_truncate(&out, out.length - 1);
	return buffer_take(&out);
}

bool handoff_path_is_safe(const char *path)
{
	_cleanup_free_ char *copy = xstrdup(path);

	if (strlen(path) >= PATH_MAX)
		return false;
	for (char *rest = copy, *name; (name = strsep(&rest, "/\\"));) {
		_cleanup_free_ char *folded = fold_name(name);

		if (!name[strspn(name, ". ")] || strlen(name) > NAME_MAX || !strcmp(folded, ".git") ||
		    !strcmp(folded, "git~1"))
			return false;
	}
	return true;
}

static void split_path(const char *path, struct strings *out)
{
	_cleanup_free_ char *copy = xstrdup(path);

	component_foreach (name, copy)
		if (strcmp(name, ".") != 0)
			strings_add(out, name);
}

/* Whether the pattern matches the path or a directory above it. */
static bool covers(const struct strings *pattern, const struct strings *names)
{
	size_t p = 0, n = 0, after_globstar = 0, retry = 0;

	while (p < pattern->count) {
		if (!strcmp(pattern->items[p], "**")) {
			after_globstar = ++p;
			retry = n;
		} else if (n < names->count && pattern_match(pattern->items[p], names->items[n], "")) {
			p++;
			n++;
		} else if (after_globstar && retry < names->count) {
			p = after_globstar;
			n = ++retry;
		} else {
			return false;
		}
	}
	return true;
}

/*
 * Whether a pattern in the list terms[key] covers the path. If `literal_depth` is not 0, a pattern counts only if it
 * has no wildcard and at least that many components.
 */
static bool list_covers(const json_t *terms, const char *key, const char *path, size_t literal_depth)
{
	const char *session = json_get_string(terms, "session");
	_cleanup_strings_ struct strings names = {0};
	const json_t *entry;
	size_t i;

	split_path(path, &names);
	json_array_foreach (json_object_get(terms, key), i, entry) {
		_cleanup_free_ char *text = pattern_substitute(json_string_value(entry), session, session);
		_cleanup_strings_ struct strings pattern = {0};

		split_path(text, &pattern);
		if (pattern.count >= literal_depth && !(literal_depth && pattern_has_wildcard(text)) &&
		    covers(&pattern, &names))
			return true;
	}
	return false;
}

/* Matches "refuse" as macOS or Windows would compare names: there, src/Generated is src/generated. */
static bool is_refused_when_folded(const json_t *terms, const char *path)
{
	const char *session = json_get_string(terms, "session");
	_cleanup_free_ char *copy = accents_compose(path);
	_cleanup_strings_ struct strings names = {0};
	const json_t *entry;
	size_t i;

	for (char *rest = copy, *name; (name = strsep(&rest, "/\\"));)
		strings_push(&names, fold_name(name));
	json_array_foreach (json_object_get(terms, "refuse"), i, entry) {
		_cleanup_free_ char *substituted = pattern_substitute(json_string_value(entry), session, session);
		_cleanup_free_ char *text = accents_compose(substituted);
		_cleanup_strings_ struct strings pattern = {0};

		for (char *at = text; *at; at++)
			*at = (char)tolower((unsigned char)*at);
		split_path(text, &pattern);
		if (covers(&pattern, &names))
			return true;
	}
	return false;
}

static enum violation protection_of(const char *parent, const char *name)
{
	_cleanup_free_ char *both = xasprintf("%s/%s", parent, name);

	for (size_t kind = VIOLATION_CI_WORKFLOW; kind < COUNT_OF(protected_names); kind++)
		for (const char *const *glob = protected_names[kind]; *glob; glob++)
			if (fnmatch(*glob, strchr(*glob, '/') ? both : name, 0) == 0)
				return (enum violation)kind;
	return VIOLATION_NONE;
}

/* A protected name may change only if an "allow" entry spells out the path, without wildcards, down to that name. */
static enum violation judge_protected(const json_t *terms, const char *path)
{
	_cleanup_free_ char *copy = xstrdup(path);
	_cleanup_free_ char *parent = xstrdup("");
	enum violation deepest = VIOLATION_NONE;
	size_t depth = 0, needed = 0;

	component_foreach (component, copy) {
		depth++;
		/* On Windows a backslash separates too. */
		for (char *rest = component, *name; (name = strsep(&rest, "\\"));) {
			char *folded = fold_name(name);
			enum violation violation = protection_of(parent, folded);

			if (violation) {
				deepest = violation;
				needed = depth;
			}
			free(parent);
			parent = folded;
		}
	}
	return deepest && !list_covers(terms, "allow", path, needed) ? deepest : VIOLATION_NONE;
}

enum violation handoff_judge_allow_refuse(const json_t *terms, const char *path)
{
	if (!handoff_path_is_safe(path))
		return VIOLATION_UNSAFE_PATH;
	if (!list_covers(terms, "allow", path, 0))
		return VIOLATION_OUTSIDE_ALLOW;
	if (list_covers(terms, "refuse", path, 0) || is_refused_when_folded(terms, path))
		return VIOLATION_INSIDE_REFUSE;
	return VIOLATION_NONE;
}

enum violation handoff_judge_change(const json_t *terms, const char *path, unsigned mode)
{
	enum violation violation = handoff_judge_allow_refuse(terms, path);

	if (violation)
		return violation;
	if (mode == MODE_LINK || mode == MODE_SUBMODULE)
		return mode == MODE_LINK ? VIOLATION_SYMLINK : VIOLATION_SUBMODULE;
	return judge_protected(terms, path);
}

void handoff_add_violation(json_t *violations, const char *path, enum violation violation)
{
	if (violation)
		json_object_set_new_nocheck(violations, path, json_integer(violation));
}

int handoff_report_violations(json_t *violations, struct error *err)
{
	_cleanup_buffer_ struct buffer text = {0};
	_cleanup_json_ json_t *listed = json_array();
	const json_t *value;
	const char *path;

	json_object_foreach (violations, path, value) {
		json_int_t violation = json_integer_value(value);

		buffer_printf(&text, "%s%s %s", text.length ? "; " : "", path, violation_names[violation].text);
		json_array_append_new(listed, json_pack("{s:o, s:s}", "path", json_text(path), "rule",
							violation_names[violation].name));
	}
	if (!text.length)
		return 0;
	error_set(err, ERR_HANDOFF_FOOTPRINT, "%s", text.data);
	error_detail(err, "violations", TAKE(listed));
	return -1;
}

static uint64_t budget(const json_t *terms, const char *key, uint64_t fallback)
{
	return json_object_get(terms, key) ? (uint64_t)json_get_integer(terms, key) : fallback;
}

uint64_t handoff_byte_budget(const json_t *terms)
{
	return budget(terms, "max_added_bytes", HANDOFF_DEFAULT_BYTES);
}

int handoff_judge_cost(const json_t *terms, struct cost cost, struct error *err)
{
	const struct {
		const char *key, *unit;
		uint64_t used, fallback;
	} rows[] = {
		{"max_files", "files", cost.files, UINT64_MAX},
		{"max_added_lines", "added lines", cost.lines, UINT64_MAX},
		{"max_added_bytes", "added bytes or more", cost.bytes, HANDOFF_DEFAULT_BYTES},
	};
	_cleanup_buffer_ struct buffer text = {0};

	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		uint64_t limit = budget(terms, rows[i].key, rows[i].fallback);

		if (rows[i].used > limit)
			buffer_printf(&text, "%s%ju %s, and %s is %ju", text.length ? "; " : "",
				      (uintmax_t)rows[i].used, rows[i].unit, rows[i].key, (uintmax_t)limit);
	}
	return text.length ? error_set(err, ERR_HANDOFF_BUDGET, "the change has %s", text.data) : 0;
}

const char *handoff_message_start(const char *message)
{
	const char *start = message + strspn(message, " \t\n");

	while (start > message && start[-1] != '\n')
		start--;
	return start;
}

static int judge_subject(const char *pattern, const char *start, struct error *err)
{
	_cleanup_free_ char *subject = xstrndup(start, strcspn(start, "\n"));
	regex_t compiled;
	int r = regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB);

	if (r == 0) {
		r = regexec(&compiled, subject, 0, NULL, 0);
		regfree(&compiled);
	}
	if (r != 0)
		return error_set(err, ERR_HANDOFF_MESSAGE, "the subject \"%.200s\" does not match message_pattern %s",
				 subject, pattern);
	return 0;
}

int handoff_judge_message(const json_t *terms, const struct buffer *message, struct error *err)
{
	const char *text = buffer_text(message), *pattern = json_get_string(terms, "message_pattern");

	if (message->length > HANDOFF_MESSAGE_LIMIT)
		return error_set(err, ERR_HANDOFF_MESSAGE, "the message is over the limit of 16 KiB");
	for (size_t at = 0, length; at < message->length; at += length) {
		uint32_t c = 0;

		length = text[at] ? text_decode(text + at, &c) : 1;
		if (!length)
			return error_set(err, ERR_HANDOFF_MESSAGE, "the message is not UTF-8 at byte %zu", at);
		if ((c < ' ' && c != '\t' && c != '\n') || (c >= 0x7f && c <= 0x9f))
			return error_set(err, ERR_HANDOFF_MESSAGE,
					 "the message holds the control character U+%04X at byte %zu", c, at);
	}
	if (!text[strspn(text, " \t\n")])
		return error_set(err, ERR_HANDOFF_MESSAGE, "the message is empty");
	return pattern ? judge_subject(pattern, handoff_message_start(text), err) : 0;
}
