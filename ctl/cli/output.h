/*
 * Prints text, JSON and tables. A session chooses the file names that end up here, so every function escapes terminal
 * control characters: use these, and not printf(), for anything but fixed text.
 */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_GOOD,
	STYLE_WARNING,
	STYLE_BAD
};

/* Prints one line, and adds the newline. */
void output_line(FILE *stream, const char *format, ...) _printf_(2, 3);
/* Prints one line that starts with `label`, which is coloured on a terminal unless NO_COLOR is set. */
void output_labelled(FILE *stream, enum style style, const char *label, const char *format, ...) _printf_(4, 5);
/* Prints one line that the caller has escaped, and that may hold tabs. */
void output_escaped(FILE *stream, enum style style, const char *line);
/* The style for a state such as "ok", "dead" or "refused". */
enum style output_state_style(const char *state);

/* Prints the command's result, and steals the reference. Returns 0. */
int output_json(json_t *value);
void output_json_line(const json_t *value);
/* An array too long to hold in memory: each element with its index, and then the count. It steals the reference. */
void output_json_element(json_t *value, size_t index);
int output_json_end(size_t count);
void output_error(const struct error *err, bool json);

/* Aligned columns, on stdout. Cells are added row by row. */
struct table {
	size_t columns, indent;
	bool heading;             /* the first row holds the headings */
	unsigned state_columns;   /* a bit mask of the columns that output_state_style() colours */
	const size_t *min_widths; /* one for each column; may be NULL */
	struct strings cells;
};

#define _cleanup_table_ _cleanup_(table_clear)

#define table_add(table, ...)                                                                                          \
	table_add_all(table, (const char *const[]){__VA_ARGS__},                                                       \
		      sizeof((const char *const[]){__VA_ARGS__}) / sizeof(char *))
/* A NULL cell prints as "-". */
void table_add_all(struct table *table, const char *const *cells, size_t count);
void table_addf(struct table *table, const char *format, ...) _printf_(2, 3);
void table_print(const struct table *table);
void table_clear(struct table *table);
