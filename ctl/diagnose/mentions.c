#include "diagnose/mentions.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"

#define WORD_LIMIT 512
#define SCRIPT_LIMIT 16384
#define SEPARATORS " \t\r\n\"'`;&|<>()[],=:!"

/* For each program, the files in the working directory that it runs without being told to. */
static const char *const scripts_json[] = {
#include "scripts.inc"
};

struct scanner {
	const char *directory, *home;
	struct mentions *out;
};

static char *word_to_path(const struct scanner *scanner, const char *word)
{
	static const char *const homes[] = {"~/", "$HOME/", "${HOME}/"};

	for (size_t i = 0; scanner->home && i < COUNT_OF(homes); i++)
		if (text_after(word, homes[i]))
			return path_join(scanner->home, text_after(word, homes[i]));
	return *word == '/' ? xstrdup(word) : path_join(scanner->directory, word);
}

static void add_word(const struct scanner *scanner, const char *word)
{
	_cleanup_free_ char *path = word_to_path(scanner, word);

	if (!*word || scanner->out->paths.count == WORD_LIMIT || strings_contain(&scanner->out->paths, path))
		return;
	strings_push(&scanner->out->paths, TAKE(path));
	if (!strchr(word, '/'))
		strings_add(&scanner->out->names, word);
}

static void add_words(const struct scanner *scanner, const char *text)
{
	_cleanup_free_ char *copy = xstrdup(text);

	for (char *rest = copy, *word; (word = strsep(&rest, SEPARATORS));)
		add_word(scanner, word);
}

static void add_script(const struct scanner *scanner, const char *path)
{
	/* O_PATH first: the session may have left a FIFO there, or a link to a device. */
	_cleanup_close_ int fd = open(path, O_PATH | O_CLOEXEC);
	_cleanup_buffer_ struct buffer text = {0};
	struct stat st;

	if (fd >= 0 && fstat(fd, &st) == 0 && S_ISREG(st.st_mode) && st.st_size > 0 &&
	    file_read_path(file_fd_path(fd).text, SCRIPT_LIMIT, &text) >= 0 &&
	    strlen(buffer_text(&text)) == text.length)
		add_words(scanner, buffer_text(&text));
}

static void add_default_scripts(const struct scanner *scanner)
{
	_cleanup_json_ json_t *scripts = json_loads(scripts_json[0], 0, NULL);
	const json_t *name;
	size_t k;

	for (size_t i = 0; i < scanner->out->names.count; i++)
		json_array_foreach (json_object_get(scripts, scanner->out->names.items[i]), k, name)
			add_word(scanner, json_string_value(name));
}

void mentions_find(char *const *argv, const char *directory, const char *home, bool scripts, struct mentions *ret)
{
	const struct scanner scanner = {directory, home, ret};

	*ret = (struct mentions){0};
	for (char *const *argument = argv; *argument; argument++) {
		add_word(&scanner, *argument);
		add_words(&scanner, *argument);
	}
	if (!scripts)
		return;
	add_default_scripts(&scanner);
	for (size_t i = 0, count = ret->paths.count; i < count; i++)
		add_script(&scanner, ret->paths.items[i]);
}

void mentions_clear(struct mentions *mentions)
{
	strings_free(&mentions->names);
	strings_free(&mentions->paths);
}
