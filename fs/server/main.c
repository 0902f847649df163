/* isoviewd serves one view. isoctl starts it. */
#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"
#include "config.h"
#include "nodes/shared.h"
#include "server/keeper.h"

static const char usage[] =
	"Usage: isoviewd --serve SESSION\n"
	"       isoviewd --version\n\n"
	"Serves one isoview view. isoctl starts it; to make a view, use isoctl open or isoctl run.\n";

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	uint64_t fd;

	alloc_init(NULL);
	/* The session's id is there for ps; the view itself comes through descriptor 3. */
	if (argc == 3 && text_equal(mode, "--serve"))
		return keeper_start(3);
	if (argc == 5 && text_equal(mode, "--serve") && text_equal(argv[3], "--inherit") &&
	    text_to_number(argv[4], INT_MAX, &fd) == 0)
		return keeper_resume((int)fd);
	if (text_equal(mode, "--layout"))
		return printf("%d\n", SHARED_LAYOUT) < 0;
	if (text_equal(mode, "--version"))
		return puts("isoviewd " ISOVIEW_VERSION) < 0;
	if (text_equal(mode, "--help") || text_equal(mode, "-h"))
		return fputs(usage, stdout) < 0;
	fputs(usage, stderr);
	return error_status(ERR_USAGE);
}
