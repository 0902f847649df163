"""The installed man pages and systemd unit. packaging/debian/check tries the Debian package."""

import configparser
import json
import os
import re
import shlex
import signal
from pathlib import Path

import pytest
from harness import AGENT_POLICY, ALPHA, SOURCE, wait_until
from harness.helptext import command_names, option_names


@pytest.fixture
def man(isoctl, installed):
    def render(page):
        path = installed.parents[1] / f"share/man/man{page[-1]}/{page}"
        result = isoctl.host("man", "--warnings", "--no-hyphenation", "-l", path, env={"MANWIDTH": 200, "LANG": "C"})
        assert result.err == ""
        return result.ok()

    return render


def keys_of(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", {})
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else []:
        yield from keys_of(part)


def test_isoctl_1_has_every_command_with_its_options(isoctl, man):
    sections = dict(re.findall(r"^   (\S.*)\n((?:\n|    .*\n)+)", man("isoctl.1"), re.MULTILINE))
    for name in command_names(isoctl):
        usage = isoctl(*name.split(), "--help").ok().splitlines()[0].removeprefix("Usage: ")
        assert usage in " ".join(sections[name].split())
        listed = re.findall(r"^ {7}(?:-., )?(--\S+)(?: \S+)?$", sections[name], re.MULTILINE)
        assert listed == [option for option in option_names(isoctl, name) if option not in ("--json", "--help")]


def test_isoctl_1_has_every_variable_that_is_read(man):
    sources = "".join(path.read_text() for part in ("fs", "ctl") for path in (SOURCE / part).rglob("*.c"))
    variables = set(re.findall(r'getenv\("(ISOVIEW_\w+)"', sources))
    assert variables and variables <= set(man("isoctl.1").split())


def test_isoviewd_8_has_every_option(isoctl, installed, man):
    options = set(re.findall(r"--\w+", isoctl.host(installed.with_name("isoviewd"), "--help").ok()))
    assert options and options <= set(man("isoviewd.8").split())


def test_isoview_policy_5_has_every_key_and_a_valid_example(isoctl, man):
    text = man("isoview-policy.5")
    keys = set(keys_of(json.loads((SOURCE / "schema/json/policy.schema.json").read_text()))) - {"$schema"}
    assert "within" in keys and keys <= set(re.findall(r"\w+", text.partition("\nPATHS")[0]))
    isoctl("check", isoctl.policy(text.partition("\nEXAMPLE")[2].partition("SEE ALSO")[0])).ok()


def test_the_units_commands_open_reload_and_close_a_view(isoctl, installed, home, cleanup):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(installed.parents[1] / "lib/systemd/system/isoview@.service")

    def execute(setting, policy):
        line = unit["Service"][setting].replace("%i", ALPHA).replace("${POLICY}", str(isoctl.policy(policy)))
        program, *arguments = shlex.split(line)
        assert str(installed).endswith(program)
        return isoctl(*arguments).ok()

    key = Path(execute("ExecStart", AGENT_POLICY).strip() + str(home.key))
    cleanup.callback(isoctl, "close", ALPHA)
    with pytest.raises(PermissionError):
        key.read_text()
    execute("ExecReload", {**AGENT_POLICY, "read": [home.key]})
    assert key.read_text() == home.key.read_text()
    # What systemd does to stop it: the keeper is the main process.
    worker = Path(f"/proc/{isoctl.status()['server']['pid']}/status").read_text()
    os.kill(int(re.search(r"PPid:\s+(\d+)", worker)[1]), signal.SIGTERM)
    wait_until(lambda: isoctl.status()["state"] == "closed" and not (isoctl.runtime_dir / ALPHA).exists())
