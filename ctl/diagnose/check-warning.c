/* Builds one warning, for each file of checks. */
#include "diagnose/check.h"

void check_warn(json_t *warnings, const char *code, const char *format, ...)
{
	_cleanup_buffer_ struct buffer message = {0};
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&message, format, arguments);
	va_end(arguments);
	json_array_append_new(warnings, json_pack("{s:s, s:o}", "code", code, "message", json_text(message.data)));
}
