/* An error is recorded once, where its cause is known, and printed once, by the top-level caller. Setters return -1. */
#pragma once

#include <jansson.h>

#include "base/cleanup.h"
#include "base/error-codes.h"

#define ERROR_ENUM(name, status, hint) ERR_##name,
enum error_code {
	ERR_NONE,
	ERROR_CODES(ERROR_ENUM) ERR_COUNT
};
#undef ERROR_ENUM

struct error {
	enum error_code code;
	int cause; /* an errno, or 0 */
	char *message;
	char *hint;
	json_t *details; /* further members of the JSON form */
};

#define _cleanup_error_ _cleanup_(error_clear)

void error_record(struct error *err, enum error_code code, int cause, const char *format, ...) _printf_(4, 5);
void error_record_hint(struct error *err, const char *format, ...) _printf_(2, 3);
void error_record_prefix(struct error *err, const char *format, ...) _printf_(2, 3);

/* A function, so that static analysis sees the sign and the compiler does not mind an unused result. */
static inline int error_failed(void)
{
	return -1;
}

#define error_set(err, code, ...) (error_record(err, code, 0, __VA_ARGS__), error_failed())
/* Appends the text of the errno `cause`, which may have either sign. */
#define error_set_errno(err, code, cause, ...) (error_record(err, code, cause, __VA_ARGS__), error_failed())
#define error_hint(err, ...) (error_record_hint(err, __VA_ARGS__), error_failed())
/* Says where an error happened: "PREFIX: message". */
#define error_prefix(err, ...) (error_record_prefix(err, __VA_ARGS__), error_failed())

/* Takes the reference to `value`. */
void error_detail(struct error *err, const char *key, json_t *value);
void error_clear(struct error *err);

const char *error_name(enum error_code code);
int error_status(enum error_code code);
/* Makes a write past RLIMIT_FSIZE fail, and not kill. The next step for such an error is then to raise the limit. */
void error_catch_size_limit(void);
const char *error_next_step(const struct error *err);

/* {"code","message","hint",...} and back, for output and for errors that cross a process boundary. */
json_t *error_to_json(const struct error *err);
int error_from_json(struct error *err, const json_t *object);
