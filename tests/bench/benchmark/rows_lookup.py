"""The rows that compare the server with itself: what rules and refusals add to a lookup."""

from collections.abc import Iterator
from contextlib import contextmanager

from .fixtures import FILES_PER_DIRECTORY, FULL, tree_names
from .model import Probe, Row, Sample, Sides
from .mounts import view
from .workbench import Policy, Workbench

DIRECTORIES = [f"small/d{n:03}" for n in range(FULL.small_files // FILES_PER_DIRECTORY)]


@contextmanager
def lookups(bench: Workbench, policy: Policy, mode: str = "stat") -> Iterator[Probe]:
    """One stat of each file in a new view, so that the kernel's cache answers none of them."""

    def measure() -> Sample:
        with view(bench, policy, bench.fixtures.small) as root:
            # The loop checks each answer itself, and a refusal has no bytes to compare.
            return Sample(bench.loop(mode, 0, 1, root, *tree_names(bench.scale.small_files)).value)

    yield Probe(measure)


def policy_of(rules: int) -> Policy:
    """Of every ten rules: five grants, three literal denials, an anchored pattern and one that applies anywhere.

    They lie in the directories that are looked into, where the server cannot pass them over, and match no file.
    """
    read, deny = [], []
    for n in range(rules // 10):
        directory = DIRECTORIES[n % len(DIRECTORIES)]
        read += [f"{directory}/grant-{n}-{k}" for k in range(5)]
        deny += [f"{directory}/secret-{n}-{k}" for k in range(3)] + [f"{directory}/*.key{n}", f"**/.env{n}"]
    return {"read": ["small", *read[1:]], "deny": deny}


def many_rules(bench: Workbench) -> Sides:
    return {"10 rules": lookups(bench, policy_of(10)), "50,000 rules": lookups(bench, policy_of(50000))}


def refusal(bench: Workbench) -> Sides:
    """The same paths, refused at their last component. There is a manifest, since a refusal checks it for changes."""
    skills = bench.fixtures.skills_policy(1)
    siblings = [f"{directory}/granted" for directory in DIRECTORIES]
    return {
        "allowed": lookups(bench, {**skills, "read": DIRECTORIES}),
        "refused": lookups(bench, {**skills, "read": siblings}, "refused"),
    }


ROWS = [
    Row(
        "many-rules",
        "an uncached lookup under 50,000 rules",
        many_rules,
        1.2,
        1.05,
        baseline="10 rules",
        subject="50,000 rules",
    ),
    Row("refusal", "a refusal, against an uncached lookup", refusal, 1.2, 1, baseline="allowed", subject="refused"),
]
