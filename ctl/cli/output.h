/*
 * Printing. A session chooses the names that end up here, so every function escapes what a terminal would act on:
 * use these, and not printf(), for anything but fixed text.
 */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"

enum tone {
	TONE_PLAIN,
	TONE_STRONG,
	TONE_GOOD,
	TONE_WARNING,
	TONE_BAD
};

/* One line. */
void output_line(FILE *stream, const char *format, ...) _printf_(2, 3);
/* One line that starts with `lead`, which is coloured on a terminal unless NO_COLOR is set. */
void output_labelled(FILE *stream, enum tone tone, const char *lead, const char *format, ...) _printf_(4, 5);
/* The tone of a word such as "ok", "dead" or "refused". */
enum tone output_tone(const char *state);

/* The command's one value, which it uses up. Returns 0. */
int output_json(json_t *value);
void output_json_line(const json_t *value);
void output_error(const struct error *err, bool json);

/* Aligned columns, on stdout. Cells are added row by row. */
struct table {
	size_t columns, indent;
	bool heading;        /* the first row is one */
	unsigned toned;      /* a bit for each column of states, which are coloured */
	const size_t *least; /* the least width of each column; may be NULL */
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
