/* `"base": "system"`: what programs need in order to start. */
#include <glob.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/place.h"

static const char *const system_paths[] = {"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"};

/* An allow list: /etc also holds password hashes, private keys and tokens. Each is ENOENT where the host has none. */
static const char *const etc_names[] = {"alternatives",
					"bash.bash_logout",
					"bash.bashrc",
					"bash_completion",
					"bash_completion.d",
					"bashrc",
					"ca-certificates",
					"crypto-policies",
					"debian_version",
					"fonts",
					"gai.conf",
					"gitattributes",
					"gitconfig",
					"group",
					"host.conf",
					"hosts",
					"inputrc",
					"ld.so.cache",
					"ld.so.conf",
					"ld.so.conf.d",
					"locale.alias",
					"locale.conf",
					"localtime",
					"magic",
					"mailname",
					"mime.types",
					"networks",
					"nsswitch.conf",
					"os-release",
					"passwd",
					"perl",
					"profile",
					"profile.d",
					"protocols",
					"python3",
					"resolv.conf",
					"services",
					"shells",
					"ssl/cert.pem",
					"ssl/certs",
					"ssl/openssl.cnf",
					"terminfo",
					"timezone",
					"vim",
					"zsh"};

/* Only where the host has them, so that their ancestors are not made up on other systems. */
static const char *const etc_optional[] = {"/etc/python3.*", "/etc/java-*", "/etc/pki/tls/certs",
					   "/etc/pki/tls/openssl.cnf", "/etc/pki/ca-trust"};

static const char *const home_scratch[] = {".cache", ".npm"};

static const char *const home_absent[] = {".bash_login", ".bash_logout", ".bash_profile", ".bashrc",
					  ".profile",    ".zlogin",      ".zlogout",      ".zprofile",
					  ".zshenv",     ".zshrc",       ".config/git"};

static void place_in(struct rules *rules, enum rule_kind kind, const char *directory, const char *name)
{
	_cleanup_free_ char *path = path_join(directory, name);
	_cleanup_(resolution_clear) struct resolution resolution;
	const struct rule model = {.kind = kind, .key = "base", .from_base_profile = true};
	struct decision decision;
	struct placed *placed;

	resolve_path(rules, path, FOLLOW_TRUSTED, &resolution);
	decide_position(rules->tree, resolution.position, &decision);
	/* A granted directory on PATH is not absent, and a directory that the policy speaks of is not scratch. */
	if (kind != RULE_READ && (resolution.blocked || decision_may_read(&decision) || !resolution.position->parent))
		return;
	if ((kind == RULE_SCRATCH && decision.policy_rule) || (kind == RULE_ABSENT && rule_is(decision.rule, RULE_BIND)))
		return;
	placed = place_resolved(rules, tree_new_rule(rules->tree, &model, path), &resolution);
	if (kind == RULE_SCRATCH)
		place_native(rules, placed, true, false);
}

static void place_all(struct rules *rules, enum rule_kind kind, const char *directory, const char *const *names,
		      size_t count)
{
	for (size_t i = 0; i < count; i++)
		place_in(rules, kind, directory, names[i]);
}

static void place_optional(struct rules *rules)
{
	glob_t found = {0};

	for (size_t i = 0; i < COUNT_OF(etc_optional); i++)
		if (glob(etc_optional[i], i ? GLOB_APPEND : 0, NULL, &found) == GLOB_NOSPACE)
			alloc_fail();
	place_all(rules, RULE_READ, "/", (const char *const *)found.gl_pathv, found.gl_pathc);
	globfree(&found);
}

void place_base(struct rules *rules)
{
	static const struct rule probes = {.kind = RULE_ABSENT, .key = "base", .from_base_profile = true};
	_cleanup_free_ char *search_path = xstrdup(rules->spec.search_path ? rules->spec.search_path : "");
	const char *home = rules->spec.home;

	place_all(rules, RULE_READ, "/", system_paths, COUNT_OF(system_paths));
	place_all(rules, RULE_READ, "/etc", etc_names, COUNT_OF(etc_names));
	place_optional(rules);
	if (home && *home == '/') {
		place_all(rules, RULE_SCRATCH, home, home_scratch, COUNT_OF(home_scratch));
		place_all(rules, RULE_ABSENT, home, home_absent, COUNT_OF(home_absent));
	}
	/* Refused, a directory on PATH turns "command not found" into "permission denied". */
	for (char *rest = search_path, *directory; (directory = strsep(&rest, ":"));)
		if (*directory == '/')
			place_in(rules, RULE_ABSENT, directory, "");
	rules->tree->ancestor_probes = tree_new_rule(rules->tree, &probes, ".git and package.json in ancestors");
}
