#include "sandbox/bwrap-version.h"

#include <string.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/text.h"

int bwrap_check_version(const char *program, const char *minimum, struct error *err)
{
	_cleanup_strings_ struct strings argv = {0};
	_cleanup_buffer_ struct buffer output = {0};
	const char *version = NULL;

	strings_add(&argv, program, "--version");
	if (process_capture(argv.items, -1, 10 * SECOND, &output) == 0)
		version = text_after(buffer_text(&output), "bubblewrap ");
	if (!version || strverscmp(version, minimum) >= 0)
		return 0;
	error_set(err, ERR_BWRAP_UNAVAILABLE, "%s is bubblewrap %.20s, and isoview needs %s or later", program, version,
		  minimum);
	return error_hint(err, "install a newer bubblewrap, and put its bwrap first on PATH");
}
