#include "diagnose/routine.h"

#include <fnmatch.h>

#include "base/json.h"
#include "base/text.h"

bool refusal_is_routine(const json_t *refusal)
{
	/* clang-format off */
	static const char *const probes[] = {
		/* The loader, libselinux, and the C library's locales and name service. */
		"/etc/ld.so.preload", "/etc/ld-*.path", "*/glibc-hwcaps", "/etc/selinux", "/selinux", "/sys", "/var",
		"/run", "/var/run", "/etc/libnss-*", "/etc/locale*", "/etc/gcrypt",
		/* Shells and line editors. */
		"/etc/debian_chroot", "/etc/motd", "*/.bash_history", "*/.bash_completion", "*/.hushlogin",
		"*/.sudo_as_admin_successful", "*/.inputrc", "*/.editrc", "*/.terminfo",
		/* git, and its search upwards for a repository. */
		"*/.gitconfig", "*/HEAD",
		/* Python. */
		"*/.local", "*/pyvenv.cfg", "*/.python_history",
		/* Node. */
		"/etc/npmrc", "*/node_modules", "*/.node_modules", "*/.node_libraries", "*/.node_repl_history",
		/* sqlite3. */
		"*/.sqliterc", "*/.sqlite_history", "*/.config/sqlite3"};
	/* clang-format on */
	const char *path = json_get_string(refusal, "path"), *rule = json_get_string(refusal, "rule");
	const char *reason = json_get_string(refusal, "reason");

	if (text_equal(reason, "absent_rule"))
		return rule && text_after(rule, "base:");
	/* Python tries to keep bytecode beside each module that it imports. */
	if (text_equal(reason, "read_only"))
		return path && strstr(path, "/__pycache__");
	if (!path ||
	    !(text_equal(reason, "no_grant") || text_equal(reason, "reserved") || text_equal(reason, "other_session")))
		return false;
	for (size_t i = 0; i < COUNT_OF(probes); i++)
		if (fnmatch(probes[i], path, 0) == 0)
			return true;
	return false;
}
