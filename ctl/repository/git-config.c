#include "repository/git-config.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#define SIZE_LIMIT ((size_t)16 << 20)
#define BLANKS " \t\r"

static int read_regular(const char *path, struct buffer *out)
{
	_cleanup_close_ int fd = -1;
	struct stat st;

	if (stat(path, &st) < 0)
		return errno == ENOENT || errno == ENOTDIR ? 0 : negative_errno(-1);
	if (!S_ISREG(st.st_mode))
		return 0;
	/* O_NONBLOCK: a FIFO may have taken the file's place since. */
	fd = negative_errno(open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
	return fd < 0 ? fd : file_read(fd, SIZE_LIMIT, out);
}

static char *take_name(const char **at)
{
	struct buffer name = {0};

	for (; isalnum((unsigned char)**at) || **at == '-' || **at == '.'; (*at)++)
		buffer_add_char(&name, (char)tolower((unsigned char)**at));
	return buffer_take(&name);
}

/* `at` is at the opening quote. */
static char *take_subsection(const char **at)
{
	struct buffer text = {0};

	for ((*at)++; **at && **at != '"' && **at != '\n'; (*at)++) {
		*at += **at == '\\' && (*at)[1];
		buffer_add_char(&text, **at);
	}
	*at += **at == '"';
	return buffer_take(&text);
}

/* `at` is after a backslash, which before the end of a line joins the next one. */
static void take_escape(const char **at, struct buffer *value)
{
	static const char letters[] = "ntb", meanings[] = "\n\t\b";
	const char *letter;

	*at += text_after(*at, "\r\n") != NULL;
	if (!**at)
		return;
	letter = strchr(letters, **at);
	if (**at != '\n')
		buffer_append(value, letter ? meanings + (letter - letters) : *at, 1);
	(*at)++;
}

static char *take_value(const char **at)
{
	struct buffer value = {0};
	size_t length = 0; /* without the unquoted blanks at the end */
	bool quoted = false;

	while (**at && **at != '\n' && (quoted || !strchr("#;", **at))) {
		char c = *(*at)++;
		bool is_padding = !quoted && strchr(BLANKS, c);

		if (c == '"')
			quoted = !quoted;
		else if (c == '\\')
			take_escape(at, &value);
		else if (!is_padding || value.length)
			buffer_add_char(&value, c);
		if (!is_padding)
			length = value.length;
	}
	if (length < value.length)
		buffer_truncate(&value, length);
	return buffer_take(&value);
}

static void take_setting(const char **at, const char *section, const char *subsection, struct git_config *config)
{
	_cleanup_free_ char *name = take_name(at);

	*at += strspn(*at, BLANKS);
	if (**at != '=')
		return;
	(*at)++;
	config->settings = array_grow(config->settings, config->count, sizeof(*config->settings));
	config->settings[config->count++] = (struct git_setting){
		xstrdup(section), TAKE(name), subsection ? xstrdup(subsection) : NULL, take_value(at)};
}

void git_config_parse(const char *text, struct git_config *config)
{
	const char *after_mark = text_after(text, "\xef\xbb\xbf"), *at = after_mark ? after_mark : text;
	_cleanup_free_ char *section = xstrdup("");
	_cleanup_free_ char *subsection = NULL;

	while (*(at += strspn(at, BLANKS "\n"))) {
		if (*at == '[') {
			at++;
			free(section);
			free(subsection);
			section = take_name(&at);
			at += strspn(at, BLANKS);
			subsection = *at == '"' ? take_subsection(&at) : NULL;
			at += *at == ']';
			continue;
		}
		if (isalpha((unsigned char)*at))
			take_setting(&at, section, subsection, config);
		at += strcspn(at, "\n");
	}
}

int git_config_read(const char *path, struct git_config *config)
{
	_cleanup_buffer_ struct buffer text = {0};
	int r = read_regular(path, &text);

	if (r < 0)
		return r;
	/* git reads on past a NUL in a comment. */
	for (size_t i = 0; i < text.length; i++)
		if (!text.data[i])
			text.data[i] = '#';
	git_config_parse(buffer_text(&text), config);
	return 0;
}

void git_config_clear(struct git_config *config)
{
	for (size_t i = 0; i < config->count; i++) {
		free(config->settings[i].section);
		free(config->settings[i].name);
		free(config->settings[i].subsection);
		free(config->settings[i].value);
	}
	free(config->settings);
	*config = (struct git_config){0};
}

bool git_setting_is(const struct git_setting *setting, const char *section, const char *name)
{
	return *setting->value && text_equal(setting->section, section) && text_equal(setting->name, name);
}

char *git_pointer_read(const char *directory, const char *name, const char *prefix)
{
	_cleanup_free_ char *path = path_join(directory, name);
	_cleanup_buffer_ struct buffer text = {0};
	const char *target = read_regular(path, &text) < 0 ? NULL : text_after(buffer_text(&text), prefix);
	size_t length = target ? strlen(target) : 0;

	while (length && strchr("\r\n", target[length - 1]))
		length--;
	return length && length < PATH_MAX ? xstrndup(target, length) : NULL;
}
