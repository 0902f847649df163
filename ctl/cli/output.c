#include "cli/output.h"

#include <locale.h>
#include <wchar.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"

static void print_styled(FILE *stream, enum style style, const char *text)
{
	static const char *const codes[] = {"", "1", "32", "33", "1;31"};
	const char *no_color = getenv("NO_COLOR");

	if (style && isatty(fileno(stream)) && !no_color && !text_equal(getenv("TERM"), "dumb"))
		fprintf(stream, "\033[%sm%s\033[0m", codes[style], text);
	else
		fputs(text, stream);
}

static _printf_(1, 0) char *format_printable(const char *format, va_list arguments)
{
	_cleanup_buffer_ struct buffer text = {0};

	buffer_vprintf(&text, format, arguments);
	return text_printable(buffer_text(&text));
}

static _printf_(2, 0) void finish_line(FILE *stream, const char *format, va_list arguments)
{
	_cleanup_free_ char *text = format_printable(format, arguments);

	fprintf(stream, "%s\n", text);
}

void output_line(FILE *stream, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	finish_line(stream, format, arguments);
	va_end(arguments);
}

void output_labelled(FILE *stream, enum style style, const char *label, const char *format, ...)
{
	_cleanup_free_ char *printable = text_printable(label);
	va_list arguments;

	print_styled(stream, style, printable);
	va_start(arguments, format);
	finish_line(stream, format, arguments);
	va_end(arguments);
}

void output_escaped(FILE *stream, enum style style, const char *line)
{
	print_styled(stream, style, line);
	fputc('\n', stream);
}

enum style output_state_style(const char *state)
{
	_cleanup_free_ char *word = xasprintf(" %s ", state ? state : "");

	if (strstr(" ok open granted committed ", word))
		return STYLE_GOOD;
	if (strstr(" warn missing pending ENOENT ", word))
		return STYLE_WARNING;
	return strstr(" fail dead refused corrupt unreadable EACCES EROFS ", word) ? STYLE_BAD : STYLE_PLAIN;
}

/* JSON_ENSURE_ASCII: JSON allows DEL and the C1 controls unescaped, and some terminals act on them. */
static void print_json(const json_t *value, size_t flags)
{
	_cleanup_buffer_ struct buffer text = {0};

	json_print(&text, value, flags | JSON_ENSURE_ASCII);
	puts(buffer_text(&text));
}

int output_json(json_t *value)
{
	print_json(value, JSON_INDENT(2));
	json_decref(value);
	return 0;
}

void output_json_line(const json_t *value)
{
	print_json(value, JSON_COMPACT);
}

void output_json_element(json_t *value, size_t index)
{
	_cleanup_buffer_ struct buffer text = {0};

	json_print(&text, value, JSON_ENSURE_ASCII);
	printf("%s\n  %s", index ? "," : "[", buffer_text(&text));
	json_decref(value);
}

int output_json_end(size_t count)
{
	puts(count ? "\n]" : "[]");
	return 0;
}

void output_error(const struct error *err, bool json)
{
	_cleanup_free_ char *label = xasprintf("isoctl: %s:", error_name(err->code));
	const json_t *line;
	size_t i;

	if (json)
		output_json(json_pack("{s:o}", "error", error_to_json(err)));
	fflush(stdout);
	output_labelled(stderr, STYLE_BAD, label, " %s", err->message);
	output_labelled(stderr, STYLE_BOLD, "hint:", " %s", error_next_step(err));
	json_array_foreach (json_object_get(err->details, "details"), i, line)
		output_line(stderr, "  %s", json_string_value(line));
}

void table_add_all(struct table *table, const char *const *cells, size_t count)
{
	for (size_t i = 0; i < count; i++)
		strings_push(&table->cells, text_printable(cells[i] ? cells[i] : "-"));
}

void table_addf(struct table *table, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	strings_push(&table->cells, format_printable(format, arguments));
	va_end(arguments);
}

/* In a UTF-8 locale, which the caller has put in place. */
static size_t width_of(const char *text)
{
	size_t width = 0;

	for (size_t length; *text; text += length ? length : 1) {
		uint32_t character = 0;
		int columns;

		length = text_decode(text, &character);
		columns = wcwidth((wchar_t)character);
		width += columns < 0 ? 1 : (size_t)columns;
	}
	return width;
}

void table_print(const struct table *table)
{
	/* A cell wider than this pushes only its own row out of line. */
	const size_t max_width = 72;
	_cleanup_free_ size_t *widths = xcalloc(table->columns, sizeof(*widths));

	if (table->min_widths)
		memcpy(widths, table->min_widths, table->columns * sizeof(*widths));
	setlocale(LC_CTYPE, "C.UTF-8");
	for (size_t i = 0; i < table->cells.count; i++) {
		size_t width = width_of(table->cells.items[i]);

		if (width > widths[i % table->columns] && width <= max_width)
			widths[i % table->columns] = width;
	}
	for (size_t i = 0; i < table->cells.count; i++) {
		const char *cell = table->cells.items[i];
		size_t column = i % table->columns, width = width_of(cell);

		printf("%*s", column ? 0 : (int)table->indent, "");
		print_styled(stdout,
			     table->heading && i < table->columns ? STYLE_BOLD
			     : table->state_columns >> column & 1 ? output_state_style(cell)
								  : STYLE_PLAIN,
			     cell);
		if (column + 1 == table->columns)
			putchar('\n');
		else
			printf("%*s", (int)(width < widths[column] ? widths[column] - width : 0) + 2, "");
	}
	setlocale(LC_CTYPE, "C");
}

void table_clear(struct table *table)
{
	strings_free(&table->cells);
}
