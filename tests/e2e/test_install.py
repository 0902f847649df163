"""The installed programs, and the demonstration that packaging/quickstart ends with."""

import shutil

from harness import ALPHA, BUILD, SOURCE, settings


def test_the_programs_work_from_any_prefix_without_the_build(machine, isoctl, installed, top, home):
    prefix = shutil.copytree(installed.parents[1], top / "odd prefix", symlinks=True)
    machine.sh('for hidden; do mount -t tmpfs hidden "$hidden"; done', installed.parents[1], BUILD, SOURCE)
    isoctl.program = top / "linked-isoctl"
    isoctl.program.symlink_to(prefix / "bin/isoctl")

    assert isoctl.run("cat", home.manifest()).ok() == home.manifest().read_text()
    (prefix / "share/isoview/profiles/local.json").write_text('{"version": 1, "read": "/opt"}')
    assert isoctl.json("policy", "--profile", "local")["read"] == ["/opt"]
    assert isoctl.view().json(home.manifest())["session"] == ALPHA
    server = isoctl.host("readlink", f"/proc/{isoctl.status()['server']['pid']}/exe").ok()
    assert server.startswith(f"{prefix}/") and server.endswith("/isoviewd\n")


@settings("run", "run-tmp-user")
def test_the_demonstration_shows_the_contrast(isoctl, top):
    example = shutil.copytree(SOURCE / "packaging/example", top / "example")
    output = isoctl.host(example / "demo", isoctl.program, env={"TMPDIR": top}).ok()
    with_isoview, with_bubblewrap = output.split("plain bubblewrap")
    assert "# Release notes" in with_isoview and "oncall.json: Permission denied" in with_isoview
    assert "billing" not in output
    assert with_bubblewrap.count("No such file or directory") == 2
