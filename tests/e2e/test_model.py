"""Random trees and policies: every path through a real mount must answer as harness/model.py does."""

import errno
import itertools
import os
import random
import shutil
import stat

import pytest
from harness.model import GRANTS, STRICTNESS, Model, Rule

NAMES = ("a", "b", "ab", ".h")
WILDCARDS = ("*", "?", "a*", "*b", "??")
LINK = "link"
DEPTH = 4
FIRST_SEED = int(os.environ.get("ISOVIEW_SEED", 0))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("ISOVIEW_SEEDS", 24)))
# Every path that a tree could hold, whether or not this one does.
PATHS = [path for depth in range(1, DEPTH + 1) for path in itertools.product(NAMES, repeat=depth)]


def random_rule(rng, kind, earlier):
    # Most rules start on an earlier one's path, or precedence would seldom matter.
    stem = rng.choice(earlier).pattern[: rng.randint(1, 3)] if earlier and rng.random() < 0.7 else ()
    parts = [part for part in stem if part != "**"]
    for _ in range(rng.randint(0 if parts else 1, 2)):
        parts.append(rng.choice(WILDCARDS if rng.random() < 0.2 else NAMES))
    if kind not in GRANTS and rng.random() < 0.25:
        parts.insert(rng.randrange(len(parts)), "**")
    return Rule(kind, tuple(parts[: DEPTH + ("**" in parts)]))


def random_rules(rng):
    rules = [Rule("read", (rng.choice(NAMES),))]
    for kind in rng.choices(STRICTNESS + GRANTS, k=rng.randint(3, 9)):
        rules.append(random_rule(rng, kind, rules))
    return rules


def grow(rng, directory, depth=1):
    """Fill a directory; on later calls, change some of what it holds."""
    for path in (directory / name for name in NAMES):
        if path.exists() and rng.random() < 0.25:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        if not path.exists() and depth < DEPTH and rng.random() < 1 - 0.2 * depth:
            path.mkdir(mode=rng.choice((0o755, 0o750)))
        if path.is_dir():
            grow(rng, path, depth + 1)
        elif rng.random() < 0.6:
            path.write_bytes(rng.randbytes(rng.choice((0, 10, 5000))))
            path.chmod(rng.choice((0o644, 0o600, 0o755)))


def add_links(rng, model):
    """Put links inside grants, but not on the way to a rule: a rule follows such links, and the model does not."""
    added = []
    for parent in rng.sample(PATHS[:84], 30):
        path, link = parent + (LINK,), model.host(parent + (LINK,))
        on_the_way = any(rule.lies_beneath(path) for rule in model.rules)
        if model.standing(parent) == model.standing(path) == "granted" and not on_the_way:
            if link.parent.is_dir() and not link.is_symlink():
                target = model.host(rng.choice(PATHS[:84]))
                link.symlink_to(rng.choice((target, os.path.relpath(target, link.parent))))
                added += [path, *(path + (name,) for name in NAMES)]
    return added


def expected(model, operation, path):
    try:
        return getattr(model, operation)(path)
    except OSError as error:
        return errno.errorcode[error.errno]


def agree(want, got):
    if not isinstance(got, os.stat_result):
        return want == got
    if want is None:
        return stat.S_ISDIR(got.st_mode)
    fields = ("st_mode", "st_uid", "st_gid") + (("st_size", "st_mtime_ns") if stat.S_ISREG(got.st_mode) else ())
    return isinstance(want, os.stat_result) and all(getattr(want, name) == getattr(got, name) for name in fields)


def disagreements(rng, model, view, paths):
    # In random order, because what the kernel has cached depends on what was asked before.
    questions = list(itertools.product(("stat", "read", "list"), paths))
    rng.shuffle(questions)
    found = []
    for operation, path in questions:
        want, got = expected(model, operation, path), view.attempt(operation, model.host(path))
        if not agree(want, got):
            found.append((len(path), f"{operation} {'/'.join(path)}: want {want!r:.150}, got {got!r:.150}"))
    return [text for _, text in sorted(found)]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_view_agrees_with_the_model(isoctl, top, seed):
    rng = random.Random(seed)
    base = top / "tree"
    base.mkdir()
    model = Model(base, random_rules(rng))
    policy = {kind: [model.host(rule.pattern) for rule in model.rules if rule.kind == kind] for kind in STRICTNESS}
    print(f"seed {seed}:", *(f"{rule.kind} {'/'.join(rule.pattern)}" for rule in model.rules), sep="\n  ")
    grow(rng, base)
    watches = rng.choice((None, None, 0, 8))
    view = isoctl.view({"base": "none", **policy}, env={"ISOVIEW_MAX_WATCHES": watches})

    # The model knows nothing above its base, so it speaks for the base only when a grant makes that an ancestor.
    paths = [(), *PATHS] if model.leads_to_literal_grant(()) else list(PATHS)
    for age in ("first", "changed"):
        paths += add_links(rng, model)
        isoctl.sync()
        wrong = disagreements(rng, model, view, paths)
        assert not wrong, f"{age} tree, watches {watches}, {len(wrong)} differ:\n" + "\n".join(wrong[:8])
        grow(rng, base)
