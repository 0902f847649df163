"""The manual: its command examples run, its policies are valid, and its links lead somewhere."""

import json
import re
import shlex

import pytest
from harness import SOURCE
from harness.containers import give_podman, make_image
from harness.manual import PAGES, blocks

# These install, build, or run the tests. Other tests and packaging/debian/check cover them.
NOT_RUN = re.compile(r"(\w+=\S+ )*(sudo|meson|micromamba|tests/|packaging/(quickstart|debian))")

# What the examples of each page take for granted. `agent` and `make` are the reader's own programs.
COMMON = """
program() { printf '#!/bin/sh\\n%s\\n' "$2" >"$1"; chmod +x "$1"; }
program /usr/local/bin/agent 'exec sleep 600'
program /usr/local/bin/make '[ "$1" != fix ] || echo made >src/parser.c'
"""
GIVEN = {
    "README": """
        git init -q ~/src/app; cp policy.json ~/src/app; program /usr/local/bin/claude 'echo fixed >main.c'
        """,
    "agents": """
        program /usr/local/bin/claude '[ $# != 1 ] || exec sleep 600
            echo work >>$ISOVIEW_SESSION.txt && git add -A && git commit -qm Work'
        trap 'cd ~/src/shop && ls cart.txt search.txt login.txt billing.txt docs.txt || exit 1' EXIT
        """,
    "generations": """echo '{"version": 1}' >stricter.json""",
    "hand-off": """
        git clone -q --bare --no-local ~/app.git /srv/app.git; git init -q --bare /srv/remote.git
        git config --global url./srv/remote.git.insteadOf git@example.org:app.git
        """,
    "import": """
        mkdir -p ~/.botmux ~/.claude ~/src/app
        echo '{"permissions": {"deny": ["Read(.env)"]}}' >~/.claude/settings.json
        echo '[{"name": "oncall", "sandboxPaths": {"readOnly": ["/opt"]}}]' >~/.botmux/bots.json
        echo '{"filesystem": {"allowWrite": ["."]}}' >~/.srt-settings.json
        """,
    "integration": "tar -C image -c . | podman import - debian",
    "pins": """
        for version in 1.0 2.0; do mkdir -p /opt/agent/$version; program /opt/agent/$version/launch ": $version"; done
        ln -s 1.0 /opt/agent/current
        sha256sum /opt/agent/1.0/launch >launch.sha256; sha256sum /opt/agent/2.0/launch >launch-2.0.sha256
        """,
    "record": "mkdir -p ~/src/app; echo old >~/src/app/main.c; echo untracked >~/src/app/notes.txt",
    "writing": "mkdir -p /srv/reports/drafts",
    "support": "isoctl run -s writer -p policy.json -- true",
}
BEFORE = {
    "isoctl update job": """
        echo '{"version": 1, "read": "/srv/old"}' >old.json; sed s/old/new/ old.json >next.json
        isoctl open job -p old.json; trap 'isoctl close job' EXIT
        """,
}
IN_THE_SESSION = "git clone -q --no-local /srv/app.git /tmp/clone; cd /tmp/clone; echo fixed >src/parser.c\n"


def policies(page):
    """A block may show one key without the rest."""
    texts = [text for _, text in blocks(page, "json", "jsonc")]
    return [text if text.startswith("{") else f'{{"version": 1, "read": "/srv/app.git", {text}}}' for text in texts]


def examples(page):
    """For each block that is run: its commands, and the output that it shows, or None."""
    # test_proxy_recipe.py and systemd_live.py run those of "limits".
    for language, text in blocks(page, "sh", "console") if page != "limits" else []:
        lines = text.splitlines()
        if language == "console" and text.startswith("$ isoctl"):
            shown = [line for line in lines if not line.startswith("$ ")]
            yield "\n".join(line[2:] for line in lines if line.startswith("$ ")), shown
        elif text.startswith("# In the session"):
            yield f"isoctl run -s job-1 -p policy.json -- sh -ec {shlex.quote(IN_THE_SESSION + text)}", None
        elif language == "sh" and (not NOT_RUN.match(text) or "\nisoctl" in text):
            yield "\n".join(line for line in lines if not NOT_RUN.match(line)), None


def without_ids(lines):
    return [re.sub(r"pid \d+|\b[0-9a-f]{12}\b", "ID", line) for line in lines]


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))])
def test_the_examples_run(isoctl, machine, handoff, home, top, page):
    machine.sh("for directory in /opt /srv /usr/local/bin; do mount -t tmpfs manual $directory; done")
    home.name_skills("review", session="writer")
    (top / "policy.json").write_text((policies(page) or policies("README"))[0])
    (top / "build").symlink_to(isoctl.program.parent)
    (top / "packaging").symlink_to(SOURCE / "packaging")
    isoctl.env.update(PATH=f"{isoctl.program.parent}:{isoctl.env['PATH']}", TMUX_TMPDIR=top)
    if page == "integration":
        give_podman(isoctl, machine)
        make_image(top / "image", "/usr/bin/ls")

    script = COMMON + GIVEN.get(page, "")
    for number, (commands, _) in enumerate(examples(page)):
        before = [text for start, text in BEFORE.items() if commands.startswith(start)]
        script += "\n".join(["", *before, "{", commands, f"}} >output-{number}"])
    isoctl.host("bash", "-ex", "-o", "pipefail", "-c", script).ok()
    for number, (_, shown) in enumerate(examples(page)):
        if shown:
            assert without_ids((top / f"output-{number}").read_text().splitlines()) == without_ids(shown)


@pytest.mark.parametrize("page", [page for page in PAGES if policies(page) and not any(examples(page))])
def test_a_policy_that_no_example_uses_is_valid(isoctl, work, page):
    for text in policies(page):
        assert "warnings" in json.loads(isoctl("check", isoctl.policy(text), "--json", cwd=work).ok())


def anchors(path):
    headings = re.findall(r"^#+ (.*)$", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for path in [*PAGES.values(), SOURCE / "tests/e2e/README.md"]:
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", path.read_text()):
            target = path.parent / name if name else path
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{path.name}: {name}#{anchor}"
    listed = re.findall(r"^\| \[.*\]\(docs/(.*)\.md\) \|", PAGES["README"].read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(PAGES.keys() - {"README"})
