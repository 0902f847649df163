"""Random trees and policies: every path through a real mount must answer as harness/model.py does."""

import errno
import itertools
import json
import os
import random
import shutil
import stat
from dataclasses import replace

import pytest
from harness.model import GRANTS, STRICTNESS, Model, Rule, is_literal
from harness.workspace import tree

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


def random_rules(rng, shown):
    rules = [Rule("read", (rng.choice(NAMES),))]
    weights = (2, rng.choice((0, 2)), 1, 1)
    for kind in rng.choices(STRICTNESS, weights, k=rng.randint(3, 9)):
        rule = random_rule(rng, kind, rules)
        if kind == "private":
            rule = replace(rule, only_new=shown and rng.random() < 0.5)
        elif kind not in GRANTS:
            exceptions = [random_rule(rng, kind, [rule]).pattern for _ in range(rng.choice((0, 0, 1, 2)))]
            rule = replace(rule, exceptions=tuple(exceptions))
        rules.append(rule)
    return rules


def policy_of(base, rules, shown):
    policy = {"existence": "shown" if shown else "hidden"}
    for rule in rules:
        entry = base.joinpath(*rule.pattern)
        if rule.exceptions:
            entry = {"path": entry, "except": [base.joinpath(*pattern) for pattern in rule.exceptions]}
        elif rule.only_new:
            entry = {"path": entry, "only_new": True}
        policy.setdefault(rule.kind, []).append(entry)
    return policy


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
        on_the_way = any(rule.lies_beneath(path) or rule.may_except_beneath(path) for rule in model.rules)
        if model.standing(parent) == model.standing(path) == "granted" and not on_the_way:
            if link.parent.is_dir() and not link.is_symlink():
                target = model.host(rng.choice(PATHS[:84]))
                link.symlink_to(rng.choice((target, os.path.relpath(target, link.parent))))
                added += [path, *(path + (name,) for name in NAMES)]
    return added


def expected(model, operation, *arguments):
    try:
        return getattr(model, operation)(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]


def agree(want, got):
    if not isinstance(got, os.stat_result):
        return want == got
    if want is None:
        return stat.S_ISDIR(got.st_mode)
    if isinstance(want, int):
        return stat.S_ISREG(got.st_mode) and got.st_size == want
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


def write_everywhere(rng, model, view):
    """A write succeeds exactly where the model says that it does, and none changes the host."""
    before = tree(model.base)
    for path in sorted(rng.sample(PATHS[:84], 50) + rng.sample(PATHS, 30), key=len):
        if rng.random() < 0.5:
            want, got = expected(model, "mkdir", path), view.attempt("exec", f"os.mkdir({str(model.host(path))!r})")
        else:
            data = rng.randbytes(rng.randint(1, 20))
            want, got = expected(model, "write", path, data), view.attempt("write", model.host(path), data)
        assert (want is None) == (got is None), f"making {'/'.join(path)}: want {want}, got {got}"
    assert tree(model.base) == before


@pytest.mark.parametrize("seed", SEEDS)
def test_the_view_agrees_with_the_model(isoctl, top, seed):
    rng = random.Random(seed)
    base = top / "tree"
    base.mkdir()
    shown = rng.random() < 0.5
    model = Model(base, random_rules(rng, shown), shown, top / "own")
    policy = policy_of(base, model.rules, shown)
    print(f"seed {seed}:", json.dumps(policy, default=str).replace(f"{base}/", ""))
    grow(rng, base)
    model.start()
    watches = rng.choice((None, None, 0, 8))
    view = isoctl.view({"base": "none", **policy}, env={"ISOVIEW_MAX_WATCHES": watches})

    # The model knows nothing above its base, so it speaks for the base only when a grant makes that an ancestor.
    paths = [(), *PATHS] if model.leads_to_literal_grant(()) else list(PATHS)
    for age in ("first", "changed"):
        paths += add_links(rng, model)
        isoctl.sync()
        if "private" in policy:
            write_everywhere(rng, model, view)
        wrong = disagreements(rng, model, view, paths)
        assert not wrong, f"{age} tree, watches {watches}, {len(wrong)} differ:\n" + "\n".join(wrong[:8])
        # The manual says what a private path starts as, and not what follows if the host's file there comes or goes.
        if any(rule.kind == "private" and is_literal(rule.pattern) and not rule.only_new for rule in model.rules):
            break
        grow(rng, base)
        model.standing.cache_clear()
