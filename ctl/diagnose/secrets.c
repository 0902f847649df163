#include "diagnose/secrets.h"

#include <fnmatch.h>
#include <fts.h>
#include <string.h>

#include "base/alloc.h"
#include "base/path.h"

#define SEARCH_DEPTH 5
#define SEARCH_ENTRIES 20000

/* clang-format off */
static const char *const in_home[] = {
	".aws", ".azure", ".cargo/credentials", ".cargo/credentials.toml", ".claude/.credentials.json",
	".codex/auth.json", ".config/gcloud", ".config/gh", ".config/google-chrome", ".config/rclone",
	".docker/config.json", ".env", ".git-credentials", ".gnupg", ".kube", ".local/share/keyrings", ".mozilla",
	".netrc", ".npmrc", ".password-store", ".pgpass", ".pypirc", ".ssh", ".terraform.d/credentials.tfrc.json",
	".vault-token", ".bash_history", ".node_repl_history", ".python_history", ".sqlite_history", ".zsh_history"};
static const char *const in_system[] = {
	"/etc/gshadow", "/etc/gshadow-", "/etc/krb5.keytab", "/etc/shadow", "/etc/shadow-", "/etc/ssl/private",
	"/etc/ssh/ssh_host_ecdsa_key", "/etc/ssh/ssh_host_ed25519_key", "/etc/ssh/ssh_host_rsa_key", "/run/secrets"};
static const char *const anywhere[] = {".env.local", ".env.production", "id_ecdsa", "id_ed25519", "id_rsa"};
static const char *const stores[] = {
	"sessions*.db", "sessions*.sqlite", "sessions*.sqlite3", "sessions*.json",
	/* A journal or a draft holds the same rows. */
	"sessions*.db[-.]*", "sessions*.sqlite[-.]*", "sessions*.sqlite3[-.]*", "sessions*.json.*"};
/* clang-format on */

static bool passes_through(const char *path, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t length = strlen(names[i]);

		for (const char *at = path; (at = strstr(at, names[i])); at++)
			if (at > path && at[-1] == '/' && (!at[length] || at[length] == '/'))
				return true;
	}
	return false;
}

bool secret_is(const char *path)
{
	for (size_t i = 0; i < COUNT_OF(in_system); i++)
		if (path_covers(in_system[i], path))
			return true;
	return passes_through(path, in_home, COUNT_OF(in_home)) || passes_through(path, anywhere, COUNT_OF(anywhere));
}

void secrets_known_paths(const char *home, struct strings *out)
{
	for (size_t i = 0; home && i < COUNT_OF(in_home); i++)
		strings_push(out, path_join(home, in_home[i]));
	for (size_t i = 0; i < COUNT_OF(in_system); i++)
		strings_add(out, in_system[i]);
}

bool secret_is_session_store(const char *path)
{
	for (size_t i = 0; i < COUNT_OF(stores); i++)
		if (fnmatch(stores[i], path_name(path), 0) == 0)
			return true;
	return false;
}

void secrets_search(const char *root, struct strings *out)
{
	_cleanup_free_ char *copy = xstrdup(root);
	FTS *tree = fts_open((char *[]){copy, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
	FTSENT *entry;

	for (int seen = 0; tree && seen < SEARCH_ENTRIES && (entry = fts_read(tree)); seen++) {
		bool found = secret_is(entry->fts_path) || secret_is_session_store(entry->fts_path);

		if (found && entry->fts_info != FTS_DP && entry->fts_info != FTS_NS)
			strings_add(out, entry->fts_path);
		if (found || entry->fts_level == SEARCH_DEPTH)
			fts_set(tree, entry, FTS_SKIP);
	}
	if (tree)
		fts_close(tree);
}
