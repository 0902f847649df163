#include "policy/routine.h"

#include <fnmatch.h>

#include "base/json.h"
#include "base/text.h"

bool refusal_is_routine(const json_t *refusal)
{
	/* The loader, libselinux, the C library's name service, and searches upwards for a repository or a package. */
	static const char *const probes[] = {"/etc/ld.so.preload",
					     "/etc/selinux",
					     "/sys",
					     "/selinux",
					     "/var",
					     "/run",
					     "/var/run",
					     "*/.local",
					     "/etc/ld-*.path",
					     "/etc/libnss-*",
					     "/etc/locale*",
					     "/etc/debian_chroot",
					     "/etc/motd",
					     "/etc/npmrc",
					     "/etc/gcrypt",
					     "*/HEAD",
					     "*/node_modules",
					     "*/glibc-hwcaps",
					     "*/pyvenv.cfg",
					     "*/.terminfo",
					     "*/.inputrc",
					     "*/.bash_history",
					     "*/.python_history",
					     "*/.sqliterc",
					     "*/.node_modules",
					     "*/.node_libraries"};
	const char *path = json_get_string(refusal, "path"), *rule = json_get_string(refusal, "rule");
	const char *reason = json_get_string(refusal, "reason");

	if (text_equal(reason, "absent_rule"))
		return rule && text_after(rule, "base:");
	if (!path ||
	    !(text_equal(reason, "no_grant") || text_equal(reason, "reserved") || text_equal(reason, "other_session")))
		return false;
	for (size_t i = 0; i < COUNT_OF(probes); i++)
		if (fnmatch(probes[i], path, 0) == 0)
			return true;
	return false;
}
