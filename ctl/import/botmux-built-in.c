/* botmux's built-in restrictions. The deepest rule wins, so there they override a wide grant such as `~`. */
#include "base/alloc.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "import/botmux.h"

#define BOTMUX_HOME ".botmux"
#define LARK_STORES ".lark-cli .lark-cli-bots .local/share/lark-cli"

/* Paths separated by spaces. Those that are not absolute start at the home directory. */
static const char denied[] =
	".1password .aws .azure .cargo/credentials .cargo/credentials.toml .config/1Password .config/gcloud "
	".config/gh .config/glab-cli .config/op .docker/config.json .gem/credentials .git-credentials .gnupg "
	".gradle/gradle.properties .kube .m2/settings-security.xml .m2/settings.xml .netrc .npmrc .password-store "
	".pypirc .ssh " BOTMUX_HOME " " LARK_STORES;

static const char read_only[] =
	"/etc /opt /usr .asdf .bash_profile .bashrc .bun .cargo .config/git .cpan .cpanm .deno .fnm .gem .ghcup "
	".gitattributes .gitconfig .gitignore_global .goenv .gradle .gvm .jenv .local/bin .local/lib .local/share .m2 "
	".mise .nimble .nodenv .npm-global .nvm .opam .pipx .plenv .pnpm .profile .pub-cache .pyenv .rbenv .rustup "
	".rvm .sdkman .stack .volta .yarn .zprofile .zshenv .zshrc Library/Python go perl5";

static bool is_under_any(const struct draft *draft, const char *names, const char *path)
{
	_cleanup_free_ char *copy = xstrdup(names);

	for (char *rest = copy, *name; (name = strsep(&rest, " "));) {
		_cleanup_location_ struct location location = location_from_path(draft->home, name);

		if (path_covers(location.path, path))
			return true;
	}
	return false;
}

static bool is_in_bot_directory(const struct draft *draft, const json_t *bot, const char *path)
{
	const char *app = json_get_string(bot, "larkAppId");
	_cleanup_location_ struct location bots = location_from_path(draft->home, BOTMUX_HOME "/bots");
	_cleanup_free_ char *own = app && *app ? path_join(bots.path, app) : NULL;

	return own && path_covers(own, path);
}

bool botmux_always_denies(const struct draft *draft, const json_t *bot, const char *path)
{
	if (json_get_bool(bot, "apiOnly"))
		return is_under_any(draft, BOTMUX_HOME " " LARK_STORES, path);
	return is_under_any(draft, BOTMUX_HOME, path) && !is_under_any(draft, BOTMUX_HOME "/skills", path) &&
	       !is_in_bot_directory(draft, bot, path);
}

/* Returns whether the restriction was needed. At the very same path, the bot's own rule wins. */
static bool restrict_location(struct draft *draft, enum draft_access access, const struct location *location)
{
	const struct draft_rule *rule = draft_rule_at(draft, location->path);

	if (rule && text_equal(rule->location.path, location->path))
		return false;
	if (access == DRAFT_READ)
		return draft_make_read_only(draft, location);
	if (!rule || rule->access == DRAFT_DENY)
		return false;
	draft_add(draft, DRAFT_DENY, location, false);
	return true;
}

static size_t restrict_all(struct draft *draft, enum draft_access access, const char *names)
{
	_cleanup_free_ char *copy = xstrdup(names);
	size_t count = 0;

	for (char *rest = copy, *name; (name = strsep(&rest, " "));) {
		_cleanup_location_ struct location location =
			location_from_path(*name == '/' ? "/" : draft->home, name);

		count += restrict_location(draft, access, &location);
	}
	return count;
}

void botmux_add_built_in_rules(struct draft *draft, const char *settings_file)
{
	_cleanup_free_ char *file = realpath(settings_file, NULL);
	size_t count = restrict_all(draft, DRAFT_DENY, denied);

	count += restrict_all(draft, DRAFT_READ, read_only);
	if (count)
		draft_note(draft, "note", "%zu of botmux's built-in restrictions lie inside the grants, and were added",
			   count);
	if (file) {
		_cleanup_location_ struct location location = location_from_path(file, "");

		if (restrict_location(draft, DRAFT_DENY, &location))
			draft_note(draft, "narrowed", "%s is denied, as such a file holds the bots' secrets", file);
	}
}
