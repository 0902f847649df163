#include "import/glob.h"

#include "base/buffer.h"
#include "base/path.h"
#include "base/text.h"

static void drop_partial_name(struct buffer *out)
{
	buffer_truncate(out, out->length - strlen(path_name(buffer_text(out))));
}

/* Whether the bracket expression is empty, or may match "/" or contain a wildcard, so that `?` cannot replace it. */
static bool bracket_is_untranslatable(const char *open, const char *close)
{
	for (const char *p = open + 1; p < close; p++)
		if (strchr("/*?[", *p) || (*p == '-' && p > open + 1 && p + 1 < close && (unsigned char)p[-1] < '/'))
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

static bool translate(const char *p, struct buffer *out)
{
	bool exact = true;

	while (*p) {
		const char *close = *p == '[' ? strchr(p, ']') : NULL;

		if (close && bracket_is_untranslatable(p, close)) {
			drop_partial_name(out);
			return false;
		}
		if (close) {
			buffer_add_char(out, '?');
			exact = false;
			p = close + 1;
		} else if (*p == '*') {
			p = add_stars(out, p, &exact);
		} else {
			if (*p == '$' || *p == '\\')
				buffer_add_char(out, '\\');
			buffer_add_char(out, *p++);
		}
	}
	return exact;
}

char *glob_translate(const char *glob)
{
	struct buffer out = {0};

	translate(glob, &out);
	return buffer_take(&out);
}

bool glob_is_exact(const char *glob)
{
	_cleanup_buffer_ struct buffer out = {0};

	return translate(glob, &out);
}
