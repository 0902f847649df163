/* What the checks of doctor share. */
#include "support/checks.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

void finding_set(struct finding *finding, const char *state, const char *hint, const char *format, ...)
{
	struct buffer message = {0};
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&message, format, arguments);
	va_end(arguments);
	free(finding->message);
	free(finding->hint);
	finding->state = state;
	finding->message = buffer_take(&message);
	finding->hint = hint ? xstrdup(hint) : NULL;
}

int64_t check_read_number(const char *directory, const char *name)
{
	_cleanup_free_ char *path = path_join(directory, name);
	_cleanup_buffer_ struct buffer text = {0};
	uint64_t number;

	if (file_read_path(path, 4096, &text) < 0)
		return -1;
	buffer_truncate(&text, strcspn(buffer_text(&text), "\n"));
	return text_to_number(buffer_text(&text), INT64_MAX, &number) < 0 ? -1 : (int64_t)number;
}
