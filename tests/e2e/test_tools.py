"""Real tools do the same under the dev profile as outside it. The jobs are in tests/tools/jobs.toml."""

import re
import tomllib

import pytest
from harness import SOURCE
from harness.developer import TOOLS

JOBS = tomllib.loads((SOURCE / "tests/tools/jobs.toml").read_text())


def messages(result):
    """The lines of stderr, without the times and process ids in them."""
    return {re.sub(r"\d+", "N", line) for line in result.err.splitlines()}


@pytest.mark.timeout(600 if TOOLS else 180)
@pytest.mark.parametrize("name", [name for name, job in JOBS.items() if TOOLS or "needs" not in job])
def test_job(developer, name):
    job = JOBS[name]
    for toolchain in job.get("needs", []):
        developer.add_toolchain(toolchain)

    def attempt(run):
        developer.new_project(job.get("files", {}))
        return run(job["script"])

    # The native run leaves its caches and state in the home, where the second confined run meets them.
    in_new_home = attempt(developer.confined)
    native = attempt(developer.native)
    assert job["expect"] in native.ok()
    in_used_home = attempt(developer.confined)
    for confined in (in_new_home, in_used_home):
        assert confined.ok() == native.out, confined.err
        added = messages(confined) - messages(native)
        assert not [line for line in added if not any(part in line for part in job.get("known", []))]

    if TOOLS:
        version = developer.native(job["version"]).ok()
        assert developer.confined(job["version"]).ok() == version
        (TOOLS / "passed" / name).write_text(re.search(r"\d+(\.\d+)+", version)[0] + "\n")
