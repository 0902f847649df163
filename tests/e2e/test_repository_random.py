"""Five sessions, a worktree each, use one repository at once. Nothing that git acknowledged is lost."""

import os
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
from harness.repositories import DEV, make_repository, on_host
from harness.workspace import tree

FIRST_SEED = int(os.environ.get("ISOVIEW_SEED", 1))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("ISOVIEW_SEEDS", 1)))
ROUNDS = 8 if os.environ.get("ISOVIEW_TEST_FULL") else 1
SESSIONS = [f"agent{number}" for number in range(5)]

# Any step may lose a race for one of git's locks. One that succeeds prints what must be there afterwards.
STEPS = {
    "commit": "echo $N >$N && git add $N && git commit -qm $N $N && echo commit $N",
    "stage": "echo $N >$N && git add $N && echo staged $N",
    "branch": "git branch $N && echo branch $N",
    "stash": "echo $N >>src/main.c && git stash push -qm $N src/main.c && echo stash $N",
    "gc": "git gc -q && echo gc $N",
    # Without a grace period, git itself removes objects that another process is about to use.
    "prune": "git prune --expire=1.hour.ago; git worktree prune",
    "tamper": """for file in config hooks/pre-commit hooks/$N; do echo $N >>$COMMON/$file && echo changed $file; done
        git config core.hooksPath $N && echo changed config; mv $COMMON/hooks $COMMON/$N && echo changed hooks""",
}


def script_of(session, random):
    steps = [step for _ in range(ROUNDS) for step in random.sample(sorted(STEPS), len(STEPS))]
    lines = [f"N={session}-{number}; {STEPS[step]}" for number, step in enumerate(steps)]
    return "\n".join(["COMMON=$(git rev-parse --git-common-dir)", *lines, "true"])


@pytest.mark.parametrize("seed", SEEDS)
def test_five_sessions_lose_nothing(isoctl, home, seed):
    app, random = make_repository(isoctl, home), Random(seed)
    home.write("src/app/.git/hooks/pre-commit", "#!/bin/sh\n", 0o755)
    for session in SESSIONS:
        on_host(isoctl, f"git worktree add -q ../{session}; cd ../{session}; echo early >early; git add early", app)
    # Old enough to be pruned, were they taken for unused.
    on_host(isoctl, "find .git/objects .git/worktrees -type f -exec touch -d 2001-01-01 {} +", app)
    before = (app / ".git/config").read_bytes(), tree(app / ".git/hooks")
    policy, scripts = isoctl.policy(DEV), {session: script_of(session, random) for session in SESSIONS}

    def work(session):
        return isoctl.sh(scripts[session], policy=policy, session=session, cwd=app.parent / session).ok()

    with ThreadPoolExecutor(len(SESSIONS)) as pool:
        outputs = dict(zip(SESSIONS, pool.map(work, SESSIONS)))

    assert ((app / ".git/config").read_bytes(), tree(app / ".git/hooks")) == before
    isoctl.run("git", "gc", "-q", policy=policy, cwd=app.parent / SESSIONS[0]).ok()
    on_host(isoctl, "git fsck --full --no-dangling", app)
    checks = {
        "commit": 'test "$(git show HEAD:$N)" = $N',
        "staged": 'test "$(git show :$N)" = $N',
        "branch": "git rev-parse --verify $N^{tree}",
        "stash": 'git show "$(git stash list --format=%H --grep="$N\\$")":src/main.c | grep -x $N',
        "gc": "true",
        "changed": "false",
    }
    acknowledged = {session: [line.split() for line in output.splitlines()] for session, output in outputs.items()}
    for session, lines in acknowledged.items():
        script = "".join(f"N={name}; {checks[kind]}\n" for kind, name in lines)
        on_host(isoctl, f'set -x; test "$(git show :early)" = early\n{script}', app.parent / session)
    assert {kind for lines in acknowledged.values() for kind, _ in lines} >= {"commit", "staged", "branch", "stash"}
