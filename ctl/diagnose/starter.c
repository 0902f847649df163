#include "diagnose/starter.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/json.h"

static const char header[] =
	"// An isoview policy. A session is refused all that is not granted here, except for the system's programs.\n"
	"// ~ is your home and ${session} the session's id. A relative path starts at this file's directory.\n"
	"// isoctl check FILE finds mistakes, and isoview-policy(5) describes every key.\n"
	"{\n"
	"  \"version\": 1,\n"
	"\n";

static const char without_profile[] =
	"  // For everyday tools, build on a shipped profile: add \"extends\": [\"dev\"], or start again with\n"
	"  // isoctl init --profile dev. isoctl policy --profile dev shows what that grants.\n"
	"\n"
	"  // What the session may read, such as \"~/src/app\" or \"/opt/toolchain\".\n"
	"  \"read\": [],\n"
	"\n"
	"  // What it may also change, such as \"~/work/${session}\". Keep this file out of those places.\n"
	"  \"write\": [],\n"
	"\n"
	"  // What stays refused inside the grants. **/ means in any directory.\n"
	"  \"deny\": [\"**/.env\", \"**/.env.*\", \"~/.ssh\", \"~/.aws\", \"~/.gnupg\"],\n"
	"\n"
	"  // To grant the skills that the session's own manifest names:\n"
	"  // \"manifest\": \"~/.agent/manifests/${session}.json\",\n"
	"  // \"skills\": { \"from\": \"/skills/*/rootDir\", \"within\": [\"~/.agent/skills\"] },\n"
	"\n"
	"  // To pass more than PATH, HOME, the user's name, the terminal and the locale:\n"
	"  // \"env\": { \"keep\": [\"HTTPS_PROXY\"], \"set\": { \"CI\": \"1\" } },\n"
	"\n"
	"  // \"host\" shares this machine's network; {\"forward\": [\"127.0.0.1:3128\"]} opens one port of it.\n"
	"  \"network\": \"none\"\n"
	"}\n";

/* No single value is set, such as "network", because it would override the profile's. */
static const char with_profile[] =
	"\n"
	"  // The profile grants the repository in which isoctl is run, and keeps this file read-only.\n"
	"  // What else the session may read, and change.\n"
	"  \"read\": [],\n"
	"  \"write\": [],\n"
	"\n"
	"  // What stays refused inside the grants. **/ means in any directory.\n"
	"  \"deny\": []\n"
	"}\n";

static void compose(const struct strings *profiles, struct buffer *out)
{
	_cleanup_json_ json_t *names = json_from_strings(profiles);

	buffer_add(out, header);
	if (!profiles->count) {
		buffer_add(out, without_profile);
		return;
	}
	buffer_add(out, "  // isoctl policy -p FILE shows all that this grants.\n  \"extends\": ");
	json_print(out, names, 0);
	buffer_add(out, ",\n");
	buffer_add(out, with_profile);
}

int starter_write(const char *path, const struct strings *profiles, struct error *err)
{
	_cleanup_buffer_ struct buffer text = {0};
	int fd = negative_errno(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
	int r;

	if (fd == -EEXIST)
		return error_set(err, ERR_POLICY_EXISTS, "%s exists already", path);
	if (fd < 0)
		return error_set_errno(err, fd == -ENOENT ? ERR_PATH_MISSING : ERR_IO_FAILED, fd, "cannot make %s",
				       path);
	compose(profiles, &text);
	r = file_write(fd, text.data, text.length);
	if (close(fd) < 0 && r >= 0)
		r = -errno;
	if (r >= 0)
		return 0;
	/* Half a file would stand in the way of the next attempt. */
	unlink(path);
	return error_set_errno(err, ERR_IO_FAILED, r, "cannot write %s", path);
}
