/*
 * isoview-bwrap: takes bubblewrap's command line, and starts the real bubblewrap on a view. The command inherits this
 * process's signal dispositions, limits and descriptors, so unlike isoctl it changes none of them.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "base/alloc.h"
#include "base/kernel.h"
#include "base/text.h"
#include "cli/output.h"
#include "sandbox/bwrap-find.h"
#include "wrap/launch.h"

static void out_of_memory(void)
{
	fputs("isoctl: OUT_OF_RESOURCES: out of memory\nhint: free some memory, and try again\n", stderr);
	_exit(EXIT_FAILURE);
}

/* Otherwise a file of isoview's would get that number, and be printed to. They are closed again at the exec. */
static void hold_standard_descriptors(void)
{
	for (int fd = 0; fd < 3; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) != fd)
			_exit(EXIT_FAILURE);
}

/* bubblewrap asks for this too, but would miss a parent that dies while the view starts. */
static void die_with_parent(pid_t parent)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() != parent)
		raise(SIGKILL);
}

static int run(char **argv, struct error *err)
{
	const char *script = text_equal(argv[0], WRAP_SCRIPT_OPTION) ? argv[1] : NULL;
	_cleanup_wrap_settings_ struct wrap_settings settings = {0};
	_cleanup_command_line_ struct command_line line = {0};
	pid_t parent = getppid();

	if (command_line_parse(argv + (script ? 2 : 0), &this_machine, &line, err) < 0 ||
	    wrap_settings_load(script, &settings, err) < 0)
		return -1;
	/* Without a command bubblewrap prints its usage, and fails. */
	if (line.print || !line.program[0]) {
		execl(settings.bwrap, "bwrap", line.print, NULL);
		return error_set_errno(err, ERR_BWRAP_UNAVAILABLE, errno, "cannot run %s", settings.bwrap);
	}
	if (command_line_has(&line, "--die-with-parent"))
		die_with_parent(parent);
	return kernel_check(err) < 0 ? -1 : wrap_launch(&line, &settings, err);
}

int main(int argc, char **argv)
{
	_cleanup_error_ struct error err = {0};

	alloc_init(out_of_memory);
	hold_standard_descriptors();
	if (argc > 0 && run(argv + 1, &err) < 0)
		output_error(&err, false);
	/* As bubblewrap does for a failure of its own. */
	return EXIT_FAILURE;
}
