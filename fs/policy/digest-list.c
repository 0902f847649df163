#include "policy/digest-list.h"

#include <limits.h>

#include "base/alloc.h"
#include "base/encoding.h"
#include "base/text.h"

#define BLANKS " \t"
#define DIGITS "0123456789abcdefABCDEF"
#define EXPECTED_FORM "it is not a SHA-256 digest and a path, as sha256sum writes them"

struct entry {
	char *path, *digits;
};

static void trim_end(char *text)
{
	for (char *end = text + strlen(text); end > text; *end = '\0') {
		const char *blank = end[-1] == '\t' ? end - 1 : text_final_blank(end - text > 4 ? end - 4 : text);

		if (!blank)
			return;
		end -= end - blank;
	}
}

/* "SHA256 (PATH) = DIGITS" */
static bool split_tagged(char *line, struct entry *ret)
{
	char *start = strchr(line, '('), *end = strrchr(line, ')'), *equals = end ? end + 1 + (end[1] == ' ') : NULL;

	if (!start || !end || end < start || *equals != '=')
		return false;
	*end = '\0';
	*ret = (struct entry){start + 1, equals + 1 + strspn(equals + 1, BLANKS)};
	return true;
}

/* "DIGITS  PATH", or "DIGITS *PATH" */
static bool split_plain(char *line, struct entry *ret)
{
	char *end = line + strcspn(line, BLANKS);

	if (!*end)
		return false;
	*end++ = '\0';
	*ret = (struct entry){end + (*end == '*' ? 1 : strspn(end, BLANKS)), line};
	return true;
}

static bool unescape(char *path)
{
	static const char escapes[] = "\\nr", characters[] = "\\\n\r";
	char *to = path;

	for (const char *from = path; *from; from++) {
		const char *escape = *from == '\\' && from[1] ? strchr(escapes, from[1]) : NULL;

		if (*from == '\\' && !escape)
			return false;
		*to++ = *(escape ? &characters[escape - escapes] : from);
		from += escape != NULL;
	}
	*to = '\0';
	return true;
}

static const char *parse_line(char *line, digest_list_visitor *visit, void *data)
{
	struct digest digest;
	struct entry entry;
	bool escaped, tagged;

	/* On any line, since lists get joined with cat. */
	while (text_after(line, UTF8_BOM))
		line += strlen(UTF8_BOM);
	line += strspn(line, BLANKS);
	trim_end(line);
	if (!*line || *line == '#')
		return NULL;
	escaped = *line == '\\';
	line += escaped;
	tagged = text_after(line, "SHA256") || text_after(line, "SHA2-256");
	if (!(tagged ? split_tagged : split_plain)(line, &entry) || !*entry.path ||
	    entry.digits[strspn(entry.digits, DIGITS)])
		return EXPECTED_FORM;
	if (digest_parse(entry.digits, &digest) < 0)
		return "its digest does not have the 64 digits of SHA-256";
	if (escaped && !unescape(entry.path))
		return "its path has an escape other than \\\\, \\n and \\r";
	/* sha256sum would have escaped it, so it is most likely a separator from Windows. */
	if (!escaped && strchr(entry.path, '\\'))
		return "its path has a backslash; separate directories with /";
	if (text_after(entry.path, "~/"))
		return "its path starts with ~, which is not expanded here";
	return strlen(entry.path) < PATH_MAX ? visit(data, entry.path, &digest) : "its path is too long";
}

char *digest_list_parse(struct buffer *bytes, digest_list_visitor *visit, void *data)
{
	unsigned number = 1;

	if (!encoding_to_utf8(bytes))
		return xstrdup("line 1: " ENCODING_FAULT);
	for (size_t at = 0; at < bytes->length; number++) {
		char *line = bytes->data + at;
		size_t length = strcspn(line, "\r\n");
		const char *fault;

		if (!line[length] && at + length < bytes->length)
			return xasprintf("line %u: it has a NUL byte; run sha256sum without --zero", number);
		at += length + (text_after(line + length, "\r\n") ? 2 : 1);
		line[length] = '\0';
		fault = parse_line(line, visit, data);
		if (fault)
			return xasprintf("line %u: %s", number, fault);
	}
	return NULL;
}
