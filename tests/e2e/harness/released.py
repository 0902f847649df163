"""What tests/released/record and test_released.py do alike, so that a release's answers compare with this build's."""

import json
import shutil
from pathlib import Path
from typing import Any

from .isoctl import Isoctl
from .machine import Machine

RELEASES = Path(__file__).resolve().parents[2] / "released"
# Digests and state.db hold absolute paths. Not /home, where a mount would hide a developer's build.
ROOT = Path("/srv")
HOME = ROOT / "user"
HANDOFF_REPOSITORIES = """
git init -q -b autofix app
git -C app -c user.name=User -c user.email=user@example.org commit -q --allow-empty -m Start
git -C app branch agent/job
for repository in app.git ci/app.git jobs/job.git; do git clone -q --bare --no-local app $repository; done
"""


def use_fixed_paths(isoctl: Isoctl, machine: Machine, release: Path) -> Path:
    """Put the home, the state and the release's policies under ROOT. Returns where ROOT is outside the machine."""
    root = isoctl.top / "root"
    shutil.copytree(release / "policies", root / "policies")
    for directory in ("state", "user/.agent/manifests", "user/.agent/skills/review"):
        (root / directory).mkdir(0o700, parents=True)
    manifest = {"skills": [{"rootDir": str(HOME / ".agent/skills/review")}]}
    (root / "user/.agent/manifests/writer.json").write_text(json.dumps(manifest))
    machine.sh('mount --bind "$1" "$2"', root, ROOT)
    isoctl.env.update(HOME=HOME, ISOVIEW_STATE_DIR=ROOT / "state", ISOVIEW_RUNTIME_DIR=ROOT / "run")
    isoctl.state_dir = root / "state"
    return root


def digests(isoctl: Isoctl, release: Path) -> dict[str, str]:
    """The digest of each policy, as `gen begin` records it. Of their paths, only the hand-offs' must exist."""
    isoctl.host("sh", "-ec", HANDOFF_REPOSITORIES, cwd=HOME).ok()
    found = {}
    for name in sorted(path.name for path in (release / "policies").iterdir()):
        isoctl.json("gen", "begin", "job", "-p", ROOT / "policies" / name, "--live", "no", "--after", len(found))
        found[name] = isoctl.json("gen", "list", "job")[-1]["policy_digest"]
    return found


def answer(isoctl: Isoctl, command: str) -> dict[str, Any]:
    """The exit status and JSON of a command, without the fields whose wording is free to change."""

    def parse(text: str) -> Any:
        prose = {"message", "hint", "cause"}
        return json.loads(
            text, object_pairs_hook=lambda pairs: {key: value for key, value in pairs if key not in prose}
        )

    result = isoctl(*command.split(), "--json")
    is_lines = command.startswith("log ") and result.status == 0
    return {"exit": result.status, "json": list(map(parse, result.out.splitlines())) if is_lines else parse(result.out)}


def without_additions(current: Any, released: Any) -> Any:
    """`current` less the members, at any depth, that `released` lacks."""
    if isinstance(current, dict) and isinstance(released, dict):
        return {key: without_additions(current[key], released[key]) for key in released if key in current}
    if isinstance(current, list) and isinstance(released, list) and len(current) == len(released):
        return list(map(without_additions, current, released))
    return current
