#include "base/error.h"

#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/json.h"

#define ERROR_ROW(name, status, hint) [ERR_##name] = {#name, status, hint},
static const struct {
	const char *name;
	int status;
	const char *hint;
} codes[ERR_COUNT] = {[ERR_NONE] = {"INTERNAL", 70, "please report this"}, ERROR_CODES(ERROR_ROW)};

void error_record(struct error *err, enum error_code code, int cause, const char *format, ...)
{
	struct buffer message = {0};
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&message, format, arguments);
	va_end(arguments);
	if (cause)
		buffer_printf(&message, ": %s", strerror(abs(cause)));
	/* Cleared last: the new message may quote the old one. */
	error_clear(err);
	*err = (struct error){.code = code, .cause = abs(cause), .message = buffer_take(&message)};
}

void error_record_hint(struct error *err, const char *format, ...)
{
	struct buffer hint = {0};
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&hint, format, arguments);
	va_end(arguments);
	free(err->hint);
	err->hint = buffer_take(&hint);
}

void error_record_prefix(struct error *err, const char *format, ...)
{
	struct buffer message = {0};
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&message, format, arguments);
	va_end(arguments);
	buffer_printf(&message, ": %s", err->message);
	free(err->message);
	err->message = buffer_take(&message);
}

void error_detail(struct error *err, const char *key, json_t *value)
{
	if (!err->details)
		err->details = json_object();
	json_object_set_new(err->details, key, value);
}

void error_clear(struct error *err)
{
	free(err->message);
	free(err->hint);
	json_decref(err->details);
	*err = (struct error){0};
}

const char *error_name(enum error_code code)
{
	return codes[code].name;
}

int error_status(enum error_code code)
{
	return codes[code].status;
}

static atomic_bool got_sigxfsz;

static void note_sigxfsz(_unused_ int number)
{
	got_sigxfsz = true;
}

void error_catch_size_limit(void)
{
	/* Unlike SIG_IGN, a handler is not passed on to the programs that we run. */
	signal(SIGXFSZ, note_sigxfsz);
}

static bool is_from_size_limit(const struct error *err)
{
	struct rlimit limit;

	/* SQLite does not always keep the errno. */
	if (err->code == ERR_STATE_IO && got_sigxfsz)
		return true;
	return err->cause == EFBIG && getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

const char *error_next_step(const struct error *err)
{
	/* Whichever file met the limit, the code's own advice would not help. */
	if (!err->hint && is_from_size_limit(err))
		return "raise the limit on file size: ulimit -f, or LimitFSIZE= in a systemd unit";
	return err->hint ? err->hint : codes[err->code].hint;
}

json_t *error_to_json(const struct error *err)
{
	json_t *object = json_pack("{s:s, s:o, s:o}", "code", error_name(err->code), "message", json_text(err->message),
				   "hint", json_text(error_next_step(err)));

	if (err->details)
		json_object_update_missing(object, err->details);
	return object;
}

int error_from_json(struct error *err, const json_t *object)
{
	const char *name = json_get_string(object, "code"), *message = json_get_string(object, "message");
	const char *hint = json_get_string(object, "hint");
	enum error_code code = ERR_INTERNAL;

	for (int i = ERR_NONE + 1; name && i < ERR_COUNT; i++)
		if (!strcmp(codes[i].name, name))
			code = (enum error_code)i;
	error_set(err, code, "%s", message ? message : "an error without a message");
	err->details = json_deep_copy(object);
	return hint ? error_hint(err, "%s", hint) : -1;
}
