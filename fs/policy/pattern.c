#include "policy/pattern.h"

#include <ctype.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/variables.h"

static void add_literal(struct buffer *out, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (strchr("*?$\\" PATTERN_OTHER_ID PATTERN_ANY_ID, text[i]))
			buffer_add_char(out, '\\');
		buffer_add_char(out, text[i]);
	}
}

/* Takes the buffer's text, and escapes a trailing blank, which pattern_parse() would otherwise reject as a typo. */
static char *take_pattern(struct buffer *out)
{
	const char *blank = text_final_blank(buffer_text(out));
	_cleanup_free_ char *escaped = blank ? xasprintf("\\%s", blank) : NULL;

	if (blank) {
		buffer_truncate(out, (size_t)(blank - out->data));
		buffer_add(out, escaped);
	}
	return buffer_take(out);
}

char *pattern_escape(const char *literal)
{
	struct buffer out = {0};

	add_literal(&out, literal, strlen(literal));
	return take_pattern(&out);
}

char *pattern_unescape(const char *pattern)
{
	char *literal = xstrdup(pattern), *to = literal;

	for (; *pattern; pattern++)
		*to++ = *(pattern += *pattern == '\\' && pattern[1]);
	*to = '\0';
	return literal;
}

/* The first character of `set` that is not escaped, or NULL. */
static const char *find_unescaped(const char *pattern, const char *set)
{
	for (; (pattern = strpbrk(pattern, set)); pattern += 2)
		if (*pattern != '\\' || !pattern[1])
			return *pattern == '\\' ? NULL : pattern;
	return NULL;
}

bool pattern_has_session(const char *pattern)
{
	return find_unescaped(pattern, "\\$") != NULL;
}

bool pattern_has_wildcard(const char *pattern)
{
	return find_unescaped(pattern, "\\*?" PATTERN_OTHER_ID PATTERN_ANY_ID) != NULL;
}

char *pattern_substitute(const char *pattern, const char *first, const char *later)
{
	struct buffer out = {0};

	for (const char *at; (at = find_unescaped(pattern, "\\$")); pattern = at + strlen(PATTERN_SESSION)) {
		if (out.length && memchr(pattern, '/', (size_t)(at - pattern)))
			first = later;
		buffer_append(&out, pattern, (size_t)(at - pattern));
		buffer_add(&out, first);
	}
	buffer_add(&out, pattern);
	return buffer_take(&out);
}

char *pattern_path(const char *pattern, const char *session)
{
	_cleanup_free_ char *own = pattern_substitute(pattern, session, session);

	return pattern_unescape(own);
}

static bool is_name_character(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

/* The length of the `~`, `$HOME` or `${HOME}` at `p`, or 0. */
static size_t home_length(const char *p, bool at_start)
{
	if (at_start && p[0] == '~' && (!p[1] || p[1] == '/'))
		return 1;
	if (text_after(p, "${HOME}"))
		return 7;
	return text_after(p, "$HOME") && !is_name_character(p[5]) ? 5 : 0;
}

/* `reference` starts with a `${NAME}`. */
static int expand_variable(const char *reference, const struct pattern_origin *origin, struct buffer *out,
			   struct error *err)
{
	_cleanup_free_ char *name = xstrndup(reference + strlen("${"), strcspn(reference, "}") - strlen("${"));
	bool is_session = text_after(reference, PATTERN_SESSION);
	const char *value = is_session ? PATTERN_SESSION : variables_get(origin->variables, name, err);

	if (!value)
		return -1;
	if (is_session)
		buffer_add(out, value);
	else
		add_literal(out, value, strlen(value));
	if (origin->used)
		json_object_set_new(origin->used, name, json_string(value));
	return 0;
}

static int expand_token(const char **cursor, bool at_start, const struct pattern_origin *origin, struct buffer *out,
			struct error *err)
{
	const char *p = *cursor, *home = origin->home;
	size_t length = home_length(p, at_start);

	if (length && (!home || *home != '/'))
		return error_set(err, ERR_POLICY_INVALID, "HOME is not set to an absolute path");
	if (length) {
		add_literal(out, home, strlen(home));
	} else if (variable_reference_length(p)) {
		if (expand_variable(p, origin, out, err) < 0)
			return -1;
		length = variable_reference_length(p);
	} else if (*p == '\\' && p[1]) {
		add_literal(out, p + 1, 1);
		length = 2;
	} else if (*p == '\\') {
		return error_set(err, ERR_POLICY_INVALID, "it ends in a backslash, which escapes nothing");
	} else if (*p == '$' && (p[1] == '{' || p[1] == '_' || isalpha((unsigned char)p[1]))) {
		error_set(err, ERR_POLICY_INVALID,
			  "only $HOME, ${HOME}, ${session}, ${cwd} and the ${NAME} of --var expand");
		return error_hint(err, "write the path out, or put a backslash before a literal $");
	} else if (*p == '~' && at_start) {
		return error_set(err, ERR_POLICY_INVALID, "~ expands only alone or before a slash");
	} else if (*p == '*' || *p == '?') {
		buffer_append(out, p, length = 1);
	} else {
		add_literal(out, p, length = 1);
	}
	*cursor = p + length;
	return 0;
}

/* A "deny" or "absent" pattern with a typo would silently match nothing, so the common typos are errors. */
static int reject_typos(const char *text, struct error *err)
{
	const char *blank = text_final_blank(text);

	if (!*text)
		return error_set(err, ERR_POLICY_INVALID, "a path cannot be empty");
	for (const char *p = text; *p; p++) {
		bool escaped = *p == '\\' && p[1];

		p += escaped;
		if (iscntrl((unsigned char)*p))
			return error_set(err, ERR_POLICY_INVALID, "it holds a control character");
		if (escaped && is_name_character(*p))
			return error_set(err, ERR_POLICY_INVALID,
					 "a backslash escapes; directories are separated by /");
	}
	if (text_starts_blank(text) || (blank && blank[-1] != '\\')) {
		error_set(err, ERR_POLICY_INVALID, "it starts or ends with a space or an invisible character");
		return error_hint(err, "remove it, or put a backslash before it if the name has one");
	}
	return 0;
}

static int drop_last_component(struct buffer *out, struct error *err)
{
	const char *last = path_name(buffer_text(out));
	_cleanup_free_ char *path = pattern_unescape(buffer_text(out));
	struct stat st;

	if (pattern_has_wildcard(last) || pattern_has_session(last))
		return error_set(err, ERR_POLICY_INVALID, "'..' cannot follow a wildcard or ${session}");
	if (lstat(path, &st) == 0 && S_ISLNK(st.st_mode))
		return error_set(err, ERR_POLICY_INVALID, "'..' after the symbolic link %s could mean two places",
				 path);
	if (out->length)
		buffer_truncate(out, (size_t)(last - out->data) - 1);
	return 0;
}

/* Removes ".", "..", repeated slashes, and a `**` that is repeated or last. */
static int normalize(char *expanded, struct buffer *out, struct error *err)
{
	component_foreach (name, expanded) {
		const char *star = name;

		while ((star = find_unescaped(star, "\\*")) && star[1] != '*')
			star++;
		if (star && strcmp(name, "**") != 0)
			return error_set(err, ERR_POLICY_INVALID, "** must be a whole component, as in a/**/*.pem");
		if (!strcmp(name, "..")) {
			if (drop_last_component(out, err) < 0)
				return -1;
		} else if (strcmp(name, ".") != 0 && !(star && !strcmp(path_name(buffer_text(out)), "**"))) {
			buffer_add_char(out, '/');
			buffer_add(out, name);
		}
	}
	if (!strcmp(path_name(buffer_text(out)), "**"))
		buffer_truncate(out, out->length - 3);
	if (!out->length)
		buffer_add_char(out, '/');
	return 0;
}

static int check_result(const char *pattern, enum pattern_kind kind, struct error *err)
{
	if (kind == PATTERN_LITERAL && pattern_has_wildcard(pattern))
		return error_set(err, ERR_POLICY_INVALID, "this key takes no wildcard");
	if (kind == PATTERN_GRANT && strstr(pattern, "/**/"))
		return error_set(err, ERR_POLICY_INVALID, "** is allowed only in \"deny\" and \"absent\"");
	if (!text_is_utf8(pattern))
		return error_set(err, ERR_POLICY_INVALID, "the path is not valid UTF-8");
	if (strlen(pattern) >= PATH_MAX)
		return error_set(err, ERR_POLICY_INVALID, "the path is over the limit of %d bytes", PATH_MAX - 1);
	return 0;
}

static int make_absolute(struct buffer *pattern, const struct pattern_origin *origin, struct error *err)
{
	_cleanup_free_ char *relative = buffer_take(pattern);

	if (!origin->directory)
		return error_set(err, ERR_POLICY_INVALID, "it is relative, and there is no directory to start from");
	add_literal(pattern, origin->directory, strlen(origin->directory));
	buffer_printf(pattern, "/%s", relative);
	return 0;
}

int pattern_parse(const char *text, enum pattern_kind kind, const struct pattern_origin *origin, char **ret_pattern,
		  struct error *err)
{
	_cleanup_buffer_ struct buffer expanded = {0};
	_cleanup_buffer_ struct buffer out = {0};

	if (reject_typos(text, err) < 0)
		return -1;
	for (const char *p = text; *p;)
		if (expand_token(&p, p == text, origin, &expanded, err) < 0)
			return -1;
	if (*buffer_text(&expanded) != '/' && !text_after(text, "**/") && make_absolute(&expanded, origin, err) < 0)
		return -1;
	if (normalize(expanded.data, &out, err) < 0 || check_result(buffer_text(&out), kind, err) < 0)
		return -1;
	*ret_pattern = take_pattern(&out);
	return 0;
}

/* The length of the longest session id at the start of `text`. */
static size_t id_length(const char *text)
{
	size_t length = 0;

	while (length < SESSION_ID_LIMIT && text[length] &&
	       (isalnum((unsigned char)text[length]) || (length && strchr("._-", text[length]))))
		length++;
	return length;
}

static bool match_id(const char *pattern, const char *name, const char *session)
{
	for (size_t length = id_length(name); length; length--) {
		bool own = strlen(session) == length && !strncmp(name, session, length);

		if (!(own && *pattern == *PATTERN_OTHER_ID) && pattern_match(pattern + 1, name + length, session))
			return true;
	}
	return false;
}

static const char *next_character(const char *name)
{
	uint32_t character;
	size_t length = text_decode(name, &character);

	return name + (length ? length : 1);
}

const char *pattern_literal_end(const char *pattern)
{
	const char *end = pattern + strlen(pattern);

	while (end > pattern && !strchr("*?\\" PATTERN_OTHER_ID PATTERN_ANY_ID, end[-1]))
		end--;
	return end;
}

bool pattern_match(const char *pattern, const char *name, const char *session)
{
	const char *after_star = NULL, *retry = NULL;

	while (*pattern || *name) {
		bool is_id = *pattern == *PATTERN_OTHER_ID || *pattern == *PATTERN_ANY_ID;
		const char *literal = pattern + (*pattern == '\\' && pattern[1]);

		if (*pattern == '*') {
			after_star = ++pattern;
			retry = name;
		} else if (is_id && match_id(pattern, name, session)) {
			return true;
		} else if (*pattern == '?' && *name) {
			pattern++;
			name = next_character(name);
		} else if (!is_id && *name && *literal == *name) {
			pattern = literal + 1;
			name++;
		} else if (after_star && *retry) {
			pattern = after_star;
			name = retry = next_character(retry);
		} else {
			return false;
		}
	}
	return true;
}

int session_id_check(const char *id, struct error *err)
{
	if (!*id || id[id_length(id)])
		return error_set(err, ERR_SESSION_ID_INVALID, "\"%.200s\" is not a valid session id", id);
	return 0;
}
