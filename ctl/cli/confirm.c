#include "cli/confirm.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool confirm_is_possible(void)
{
	return isatty(STDIN_FILENO);
}

bool confirm(const char *question)
{
	char answer[16];

	fflush(stdout);
	fprintf(stderr, "%s [y/N] ", question);
	if (!fgets(answer, sizeof(answer), stdin)) {
		fputc('\n', stderr);
		return false;
	}
	return !strcasecmp(answer, "y\n") || !strcasecmp(answer, "yes\n");
}
