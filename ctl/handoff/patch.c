#include "handoff/patch.h"

#include "base/alloc.h"
#include "base/text.h"

#define SECTION_START "diff --git "
/* The escape byte of patch_escape_nuls(): ESCAPE '0' stands for a NUL, and ESCAPE '1' for ESCAPE itself. */
#define ESCAPE '\001'

void patch_escape_nuls(struct buffer *bytes)
{
	_cleanup_buffer_ struct buffer plain = *bytes;

	*bytes = (struct buffer){0};
	for (size_t i = 0; i < plain.length; i++) {
		if (plain.data[i] && plain.data[i] != ESCAPE)
			buffer_add_char(bytes, plain.data[i]);
		else
			buffer_append(bytes, (const char[]){ESCAPE, plain.data[i] ? '1' : '0'}, 2);
	}
}

void patch_unescape_nuls(struct buffer *bytes)
{
	size_t kept = 0;

	for (size_t i = 0; i < bytes->length; i++) {
		char c = bytes->data[i];

		bytes->data[kept++] = c == ESCAPE && bytes->data[++i] == '0' ? '\0' : c;
	}
	buffer_truncate(bytes, kept);
}

/* Reads a name in C quotes, and moves `*cursor` past it. */
static char *unquote(const char **cursor)
{
	static const char letters[] = "abfnrtv\\\"", meanings[] = "\a\b\f\n\r\t\v\\\"";
	_cleanup_buffer_ struct buffer name = {0};
	const char *p = *cursor + 1;

	for (; *p != '"'; p++) {
		char c = *p;

		if (c == '\\' && p[1] && strchr(letters, p[1])) {
			c = meanings[strchr(letters, *++p) - letters];
		} else if (c == '\\') {
			if (strspn(p + 1, "01234567") < 3 || p[1] > '3')
				return NULL;
			c = (char)((p[1] - '0') * 64 + (p[2] - '0') * 8 + (p[3] - '0'));
			p += 3;
		}
		if (!c)
			return NULL;
		buffer_add_char(&name, c);
	}
	*cursor = p + 1;
	return buffer_take(&name);
}

/* A name that ends its line, or is followed by a tab. `prefixed` drops its first component, such as "a/". */
static char *read_name(const char *text, bool prefixed)
{
	/* git quotes control characters in names, so a name with a raw NUL or ESCAPE did not come from git. */
	_cleanup_free_ char *name = strchr(text, ESCAPE) ? NULL
				    : *text == '"'       ? unquote(&text)
							 : xstrndup(text, strcspn(text, "\t"));
	const char *slash = name ? strchr(name, '/') : NULL;

	if (!prefixed)
		return TAKE(name);
	return slash ? xstrdup(slash + 1) : NULL;
}

/* The name in "a/NAME b/NAME". It may hold spaces, so only the middle of the line tells where it ends. */
static char *read_repeated_name(const char *text)
{
	size_t middle = strlen(text) / 2;
	_cleanup_free_ char *half = xstrndup(text, middle);
	_cleanup_free_ char *first = read_name(half, true);
	_cleanup_free_ char *second = text[middle] == ' ' ? read_name(text + middle + 1, true) : NULL;

	return first && text_equal(first, second) ? xstrdup(first) : NULL;
}

static bool read_mode(const char *text, unsigned *ret_mode)
{
	char *end;
	unsigned long mode = strtoul(text, &end, 8);

	*ret_mode = (unsigned)mode;
	return !*end && (mode == MODE_FILE || mode == MODE_PROGRAM || mode == MODE_LINK || mode == MODE_SUBMODULE);
}

static bool set_kind(struct section *section, enum section_kind kind)
{
	bool agrees = section->kind == SECTION_EDIT || section->kind == kind;

	section->kind = kind;
	return agrees;
}

static bool set_name(char **slot, const char *text)
{
	free(*slot);
	*slot = read_name(text, false);
	return *slot;
}

/* The "---" and "+++" lines must repeat what is known by then: a reviewer may read those and nothing else. */
static bool repeats_name(const char *text, const char *known, bool absent)
{
	_cleanup_free_ char *name = read_name(text, !absent);

	return name && text_equal(name, absent ? "/dev/null" : known);
}

/* Returns 1 for a valid header line, 0 for an invalid one, and -1 for a line that is not part of a header. */
static int read_header_line(const char *line, struct section *section)
{
	const char *rest;

	if ((rest = text_after(line, "old mode ")))
		return read_mode(rest, &section->old_mode);
	if ((rest = text_after(line, "new mode ")))
		return read_mode(rest, &section->new_mode);
	if ((rest = text_after(line, "deleted file mode ")))
		return set_kind(section, SECTION_DELETE) && read_mode(rest, &section->old_mode);
	if ((rest = text_after(line, "new file mode ")))
		return set_kind(section, SECTION_ADD) && read_mode(rest, &section->new_mode);
	if ((rest = text_after(line, "rename from ")) || (rest = text_after(line, "copy from ")))
		return set_kind(section, *line == 'r' ? SECTION_RENAME : SECTION_COPY) &&
		       set_name(&section->from, rest);
	if ((rest = text_after(line, "rename to ")) || (rest = text_after(line, "copy to ")))
		return set_kind(section, *line == 'r' ? SECTION_RENAME : SECTION_COPY) && set_name(&section->to, rest);
	if ((rest = text_after(line, "index ")))
		return !strchr(rest, ' ') || read_mode(strchr(rest, ' ') + 1, &section->old_mode);
	if ((rest = text_after(line, "--- ")))
		return repeats_name(rest, section->from, section->kind == SECTION_ADD);
	if ((rest = text_after(line, "+++ ")))
		return repeats_name(rest, section->to, section->kind == SECTION_DELETE);
	return text_after(line, "similarity index ") || text_after(line, "dissimilarity index ") ? 1 : -1;
}

static int read_body(const char *at, const char *end, struct section *section, struct error *err)
{
	section->binary = text_after(at, "GIT binary patch\n");
	if (section->binary || text_after(at, "@@ -")) {
		section->body = at;
		section->body_length = (size_t)(end - at);
		return 0;
	}
	if (text_after(at, "Binary files ")) {
		error_set(err, ERR_HANDOFF_BAD_PATCH, "the patch leaves out the content of the binary file %s",
			  section->to);
		return error_hint(err, "make the patch with git diff --binary");
	}
	/* The signature of git format-patch may follow. */
	if (at + strspn(at, "\n") < end && !text_after(at, "-- \n"))
		return error_set(err, ERR_HANDOFF_BAD_PATCH, "what follows the header of %s is not a hunk",
				 section->to);
	return 0;
}

static int read_section(const char *start, const char *end, struct section *section, struct error *err)
{
	const char *at = start;

	while (at < end) {
		_cleanup_free_ char *line = xstrndup(at, strcspn(at, "\n"));
		int r = read_header_line(line, section);

		if (at == start) {
			section->from = read_repeated_name(line + strlen(SECTION_START));
			section->to = section->from ? xstrdup(section->from) : NULL;
		} else if (r < 0) {
			break;
		} else if (r == 0) {
			return error_set(err, ERR_HANDOFF_BAD_PATCH,
					 "the line \"%.200s\" is damaged, or contradicts the lines before it", line);
		}
		at += strlen(line) + 1;
	}
	if (!section->from || !section->to)
		return error_set(err, ERR_HANDOFF_BAD_PATCH, "cannot tell which file \"%.*s\" is about",
				 (int)strcspn(start, "\n"), start);
	return read_body(at, end, section, err);
}

/* A hunk's line cannot start with "diff --git ": text lines have a prefix character, and base85 lines have no space. */
static const char *next_section(const char *at, const char *end)
{
	while (at < end && !text_after(at, SECTION_START))
		at = strchr(at, '\n') + 1;
	return at;
}

int patch_split(struct buffer *bytes, struct patch *ret, struct error *err)
{
	const char *text, *end, *at;

	patch_escape_nuls(bytes);
	text = buffer_text(bytes);
	end = text + bytes->length;
	if (bytes->length && end[-1] != '\n')
		return error_set(err, ERR_HANDOFF_BAD_PATCH, "the patch is cut short: its last line has no end");
	at = next_section(text, end);
	if (at == end || memmem(text, (size_t)(at - text), "\n@@ -", 5))
		return error_set(err, ERR_HANDOFF_BAD_PATCH, "the patch %s",
				 bytes->length ? "is not the output of git diff" : "is empty, so it changes nothing");
	for (const char *next; at < end; at = next) {
		if (ret->count == HANDOFF_SECTION_LIMIT)
			return error_set(err, ERR_HANDOFF_BUDGET, "the patch is over the limit of 50,000 files");
		next = next_section(strchr(at, '\n') + 1, end);
		ret->sections = array_grow(ret->sections, ret->count, sizeof(*ret->sections));
		ret->sections[ret->count] = (struct section){0};
		if (read_section(at, next, &ret->sections[ret->count++], err) < 0)
			return -1;
	}
	return 0;
}

void patch_clear(struct patch *patch)
{
	for (size_t i = 0; i < patch->count; i++) {
		free(patch->sections[i].from);
		free(patch->sections[i].to);
	}
	free(patch->sections);
	*patch = (struct patch){0};
}
