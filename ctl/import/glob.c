#include "import/glob.h"

#include "base/buffer.h"
#include "base/path.h"
#include "base/text.h"

static void drop_partial_name(struct buffer *out)
{
	buffer_truncate(out, out->length - strlen(path_name(buffer_text(out))));
}

/* Whether the set between `open` and `close` is anything but one character of a name. */
static bool set_is_odd(const char *open, const char *close)
{
	for (const char *p = open + 1; p < close; p++)
		if (strchr("/*?[", *p) || (*p == '-' && p > open + 1 && p + 1 < close && (unsigned char)p[-1] < '/'))
			return true;
	return close == open + 1;
}

/* There, two stars inside a name also match across directories. Returns the end of what was used. */
static const char *add_stars(struct buffer *out, const char *stars, bool *exact)
{
	size_t count = strspn(stars, "*");
	const char *end = stars + count;
	bool whole = count == 2 && !*path_name(buffer_text(out)) && (!*end || *end == '/');

	if (whole) {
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

		if (close && set_is_odd(p, close)) {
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
