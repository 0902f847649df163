#include "import/glob.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/pattern.h"

static void drop_partial_name(struct buffer *out)
{
	buffer_truncate(out, out->length - strlen(path_name(buffer_text(out))));
}

/* Whether the bracket expression is empty, or may match "/" or contain a wildcard, so that `?` cannot replace it. */
static bool bracket_is_untranslatable(const char *open, const char *close)
{
	for (const char *p = open + 1; p < close; p++)
		if (strchr("/*?[\\", *p) || (*p == '-' && p > open + 1 && p + 1 < close && (unsigned char)p[-1] < '/'))
			return true;
	return close == open + 1;
}

/* In sandbox-runtime, `**` inside a name also matches across directories. Returns where to continue. */
static const char *add_stars(struct buffer *out, const char *stars, bool *exact)
{
	size_t count = strspn(stars, "*");
	const char *end = stars + count;
	bool is_whole_component = count == 2 && !*path_name(buffer_text(out)) && (!*end || *end == '/');

	if (is_whole_component) {
		buffer_add(out, "**");
	} else if (count == 1 || !*end) {
		buffer_add_char(out, '*');
	} else {
		*exact = false;
		drop_partial_name(out);
		buffer_add(out, "**/*");
		end += strspn(end, "/*");
	}
	return end;
}

/* sandbox-runtime takes brackets with a range such as z-a for text. Bytes do not tell the order beyond ASCII. */
static bool may_be_text(const char *open, const char *close)
{
	for (const char *p = open + 1; p + 2 < close; p++) {
		if (p[1] != '-')
			continue;
		if ((unsigned char)p[2] < (unsigned char)*p || (unsigned char)*p > 0x7f)
			return true;
		p += 2;
	}
	return false;
}

static void add_literal(struct buffer *out, char c)
{
	if (strchr("*?$\\", c))
		buffer_add_char(out, '\\');
	buffer_add_char(out, c);
}

static bool translate(const char *p, enum glob_syntax syntax, struct buffer *out)
{
	bool exact = true;

	while (*p) {
		const char *close = *p == '[' ? strchr(p, ']') : NULL;

		if (syntax == GLOB_GITIGNORE && *p == '\\' && p[1]) {
			add_literal(out, p[1]);
			p += 2;
		} else if (close && bracket_is_untranslatable(p, close)) {
			drop_partial_name(out);
			return false;
		} else if (close) {
			buffer_add(out, may_be_text(p, close) && close[1] != '*' ? "?*" : "?");
			exact = false;
			p = close + 1;
		} else if (*p == '*') {
			p = add_stars(out, p, &exact);
		} else if (*p == '?') {
			buffer_add_char(out, *p++);
		} else {
			add_literal(out, *p++);
		}
	}
	return exact;
}

char *glob_translate(const char *glob, enum glob_syntax syntax)
{
	struct buffer out = {0};

	if (syntax == GLOB_LITERAL)
		return pattern_escape(glob);
	translate(glob, syntax, &out);
	return buffer_take(&out);
}

bool glob_is_exact(const char *glob, enum glob_syntax syntax)
{
	_cleanup_buffer_ struct buffer out = {0};

	return syntax == GLOB_LITERAL || translate(glob, syntax, &out);
}

void glob_readings(const char *glob, enum glob_syntax syntax, struct strings *patterns)
{
	strings_push(patterns, glob_translate(glob, syntax));
	if (syntax == GLOB_LITERAL)
		return;
	for (const char *end = glob; (end = strchr(end, '['));) {
		_cleanup_free_ char *prefix = xasprintf("%.*s", (int)(strchrnul(end, '/') - glob), glob);
		_cleanup_free_ char *head = pattern_escape(prefix);
		_cleanup_free_ char *tail = NULL;

		end = glob + strlen(prefix);
		tail = glob_translate(end, syntax);
		strings_push(patterns, xasprintf("%s%s", head, tail));
	}
}
