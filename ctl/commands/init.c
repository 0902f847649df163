#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "diagnose/starter.h"
#include "policy/profiles.h"

static int init(struct call *call)
{
	const char *file = call->argument_count ? call->arguments[0] : "policy.json";
	const struct strings *profiles = call_options(call, "profile");
	_cleanup_free_ char *word = text_shell_quote(file);

	for (size_t i = 0; i < profiles->count; i++) {
		_cleanup_free_ char *path = profile_find(profiles->items[i], &call->err);

		if (!path)
			return -1;
	}
	if (starter_write(file, profiles, &call->err) < 0)
		return -1;
	if (call->json)
		return output_json(json_pack("{s:o}", "file", json_text(file)));
	output_line(stdout, "Wrote %s. %s: isoctl run -p %s -- sh", file,
		    profiles->count ? "Try" : "Add your grants, then try", word);
	return 0;
}

const struct command command_init = {
	.name = "init",
	.usage = "[FILE] [--profile PROFILE]",
	.summary = "Write a commented starter policy",
	.details = "FILE is policy.json unless given. A file that exists is never replaced.",
	.flags =
		(const struct flag[]){{"profile", 0, "PROFILE",
				       "extend this shipped profile, and grant the working directory", .repeats = true},
				      {0}},
	.max_arguments = 1,
	.run = init,
};
