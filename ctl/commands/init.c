#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "diagnose/starter.h"

static int init(struct call *call)
{
	const char *file = call->argument_count ? call->arguments[0] : "policy.json";
	_cleanup_free_ char *word = text_shell_quote(file);

	if (starter_write(file, &call->err) < 0)
		return -1;
	if (call->json)
		return output_json(json_pack("{s:o}", "file", json_text(file)));
	output_line(stdout, "Wrote %s. Add your grants, then try: isoctl run -p %s -- sh", file, word);
	return 0;
}

const struct command command_init = {
	.name = "init",
	.usage = "[FILE]",
	.summary = "Write a commented starter policy",
	.details = "FILE is policy.json unless given. A file that exists is never replaced.",
	.max_arguments = 1,
	.run = init,
};
