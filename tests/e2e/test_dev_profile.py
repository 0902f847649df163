"""The dev profile keeps credentials out, and what a session writes in the home away from the host."""

import pytest
from harness.developer import HOME, PROJECT

SECRET = "made-up-credential"
IN_HOME = """
    .ssh/id_rsa .gnupg/private-keys-v1.d/key .netrc .password-store/site.gpg .local/share/keyrings/login.keyring
    .git-credentials .config/git/credentials .config/gh/hosts.yml .config/glab-cli/config.yml .config/hub
    .aws/credentials .azure/msal_token_cache.json .config/gcloud/credentials.db .kube/config .docker/config.json
    .config/containers/auth.json .terraform.d/credentials.tfrc.json .vault-token .pgpass .my.cnf

    .pypirc .pip/pip.conf .config/pip/pip.conf .pyenv/versions/3.12/pip.conf .config/pypoetry/auth.toml
    .config/uv/uv.toml .local/share/uv/credentials/credentials.toml .local/share/python_keyring/keyring_pass.cfg
    .condarc .mambarc .conda/.condarc .mamba/auth/authentication.json micromamba/.condarc micromamba/.mambarc
    miniconda3/.condarc miniconda3/condarc.d/company.yml miniforge3/envs/app/.condarc anaconda3/.condarc
    micromamba/envs/app/conda-meta/state micromamba/pkgs/urls.txt miniconda3/conda-meta/state
    miniforge3/envs/app/.mambarc .pyenv/versions/3.12/envs/app/pip.conf
    .cache/huggingface/token .cache/pip/http/response

    .npmrc .npm/_logs/debug.log .nvm/versions/node/v22/etc/npmrc .npm-global/etc/npmrc .config/pnpm/rc
    .local/share/fnm/node-versions/v22/installation/etc/npmrc .volta/tools/image/node/22/etc/npmrc
    .asdf/installs/nodejs/22/etc/npmrc .local/share/mise/installs/node/22/etc/npmrc .config/mise/config.toml
    .yarnrc .yarnrc.yml .bunfig.toml

    .cargo/credentials .cargo/credentials.toml .cargo/config.toml .cargo/git/db/private/FETCH_HEAD
    .config/go/env go/pkg/mod/cache/vcs/private/config
    .m2/settings.xml .m2/settings-security.xml .gradle/gradle.properties .sdkman/candidates/maven/3/conf/settings.xml

    .bashrc .profile .zshrc .zshenv .config/fish/config.fish .config/fish/fish_variables
    .bash_history .zsh_history .python_history .node_repl_history .local/share/fish/fish_history
    .vimrc .viminfo .config/nvim/init.lua .local/state/nvim/shada/main.shada .config/github-copilot/apps.json
    .config/chromium/Default/Cookies .config/google-chrome/Default/Cookies .pki/nssdb/key4.db

    .env src/org/.env src/org/other/.env src/org/app/.env src/org/app/.env.local src/org/app/web/.env.production
""".split()
IN_ETC = "maven/settings.xml npmrc pip.conf xdg/pip/pip.conf uv/uv.toml conda/.condarc environment".split()
TOOLCHAINS = """
    .nvm/versions/node/v22/bin .nvm/versions/node/v22/lib .local/share/fnm/node-versions/v22/installation/bin
    .volta/tools/image/node/22/bin .asdf/installs/nodejs/22/bin .local/share/mise/installs/node/22/lib .npm-global/lib
    .local/lib/node_modules .bun/bin .deno/bin .pyenv/versions/3.12/lib .local/share/uv/python .local/share/uv/tools
    .local/pipx/venvs .local/share/pipx/venvs anaconda3/lib miniconda3/lib miniforge3/envs/app/lib
    micromamba/envs/app/lib .rustup/toolchains sdk/go1 .sdkman/candidates/java
""".split()


def plant(developer):
    """Returns the paths, each of which the user can read outside the sandbox."""
    developer.new_project({})
    for name in IN_HOME:
        developer.home.write(name, f"# {SECRET}\n", 0o600)
    for name in TOOLCHAINS:
        developer.home.write(f"{name}/program")
    developer.machine.sh(
        """
        secret=$1; shift
        mkdir "$spare/etc"; cp /etc/passwd "$spare/etc"
        for name; do mkdir -p "$(dirname "$spare/etc/$name")"; echo "# $secret" >"$spare/etc/$name"; done
        mount -t overlay -o "lowerdir=$spare/etc:/etc" overlay /etc
        """,
        SECRET,
        *IN_ETC,
    )
    return [f"{HOME}/{name}" for name in IN_HOME] + [f"/etc/{name}" for name in IN_ETC]


def test_no_credential_can_be_read(developer):
    paths = plant(developer)
    developer.isoctl.env.update(NPM_TOKEN=SECRET, PIP_INDEX_URL=SECRET, GITHUB_TOKEN=SECRET)
    search = f"env | grep {SECRET} | cut -d= -f1; grep -ls {SECRET} {' '.join(paths)} || true"
    assert set(developer.native(search).ok().split()) == {"NPM_TOKEN", "PIP_INDEX_URL", "GITHUB_TOKEN", *paths}
    assert developer.confined(search).ok() == ""


def test_the_system_toolchains_and_busy_caches_are_native_beside_credentials(developer):
    plant(developer)
    native = ["/usr", ".cache", ".npm", *TOOLCHAINS]
    lines = developer.confined(f"cd; stat -f -c '%n %T' /etc .nvm {' '.join(native)}").ok().splitlines()
    assert [name for name, kind in map(str.split, lines) if not kind.startswith("fuse")] == native


def test_keys_stay_denied_when_the_whole_home_is_granted(developer):
    plant(developer)
    names = ".ssh/id_rsa .netrc .git-credentials .aws/credentials .npmrc .cargo/credentials.toml .env .vimrc"
    search = f"cd; grep -ls {SECRET} {names} || true"
    assert developer.confined(search, flags=["--read", HOME]).ok() == ".vimrc\n"


def test_a_secret_cannot_be_moved_to_an_excepted_name(developer):
    developer.new_project({".env": SECRET, "web/.env": SECRET})
    moves = "mv .env .env.example; ln .env .env.sample; mkdir node_modules; mv web node_modules"
    assert developer.confined(f"set +e; {moves}; grep -rls {SECRET} .; true").ok() == ""


@pytest.mark.parametrize("name", [".env.example", "web/.env.local.sample", "node_modules/lib/.env"])
def test_what_only_looks_like_a_secret_can_be_read(developer, name):
    developer.new_project({name: "KEY=\n"})
    assert developer.confined(f"cat {name}").ok() == "KEY=\n"


def test_writes_in_the_home_stay_with_the_session(developer):
    developer.new_project({})
    old = [developer.home.write(name, "host\n") for name in (".npmrc", ".cache/pip/x", ".bash_history")]
    names = ".npmrc .cache/pip/x .bash_history .newrc .config/new/settings .local/share/new/data go/pkg/x"
    developer.confined(f"cd; for name in {names}; do mkdir -p $(dirname $name); echo own >$name; done").ok()
    assert developer.confined(f"cd; cat {names}").ok() == "own\n" * len(names.split())
    assert [path.read_text() for path in old] == ["host\n"] * len(old)
    assert not any((developer.home / name).exists() for name in (".newrc", ".config/new", ".local", "go"))


def test_toolchains_and_git_settings_cannot_be_changed(developer):
    developer.new_project({})
    names = [".local/bin/uv", ".cargo/bin/cargo", "go/bin/gopls", ".nvm/nvm.sh", ".gitconfig"]
    for name in names:
        developer.home.write(name, "# host\n")
    script = f"cd; for name in {' '.join(names)}; do ! echo changed >>$name; cat $name; done"
    assert developer.confined(script).ok() == "# host\n" * len(names)


def test_the_hosts_var_tmp_is_covered(developer, top):
    developer.new_project({})
    assert developer.confined(f"test ! -e {top}/home/{PROJECT}; touch /var/tmp/new; ls /var/tmp").ok() == "new\n"


def test_the_index_of_the_manual_can_be_read(developer):
    developer.new_project({})
    developer.machine.sh("mount -t tmpfs caches /var/cache; mkdir /var/cache/man; echo ls >/var/cache/man/index.db")
    assert developer.confined("cat /var/cache/man/index.db").ok() == "ls\n"


def test_a_virtual_environment_called_env_works(developer):
    developer.new_project({".env/production": SECRET})
    developer.native("python3 -m venv --without-pip .env").ok()
    script = ". .env/bin/activate; python -c 'import sys; print(sys.prefix)'; ! cat .env/production"
    assert developer.confined(script).ok() == f"{HOME / PROJECT}/.env\n"
