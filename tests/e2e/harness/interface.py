"""What a program can rely on, as {subject: facts}. A later release may add subjects and facts, and lose none."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .helptext import command_names
from .isoctl import Isoctl

Fact = tuple[str, str]
POLICY = "policy.schema.json"
JSON_TYPES = {str: "string", bool: "boolean", int: "integer", type(None): "null"}
OPTION = re.compile(r"^ +(?:(-.), )?(--[\w-]+)( \S+)?(.*)$", re.MULTILINE)


def command_facts(isoctl: Isoctl) -> Iterator[Fact]:
    for command in command_names(isoctl):
        options = isoctl(*command.split(), "--help").ok().partition("\nOptions:\n")[2]
        for short, name, value, description in OPTION.findall(options):
            subject = f"isoctl {command} {name}"
            yield subject, "takes a value" if value else "takes no value"
            if short:
                yield subject, f"is also {short}"
            if "may be repeated" in description:
                yield subject, "may be repeated"
            if "|" in value:
                yield from ((subject, f"may be {choice}") for choice in value.strip().split("|"))


def code_facts(source: Path) -> Iterator[Fact]:
    """From the manual, whose table of errors test_schemas.py compares with the source."""
    for code, status in re.findall(r"^\| `(\w+)` \| (\d+) \|", (source / "docs/errors.md").read_text(), re.MULTILINE):
        yield f"error {code}", f"exits with {status}"
    for code in re.findall(r"^\| `([A-Z_]+)` \|", (source / "docs/diagnosing.md").read_text(), re.MULTILINE):
        yield f"warning {code}", "exists"


def subschemas(file: Path, schema: Any, field: str) -> Iterator[tuple[str, dict]]:
    """Each part of a schema, with the field that it describes. References are followed."""
    if not isinstance(schema, dict):
        return
    yield field, schema
    # An output that is a policy may gain whatever a policy gains, so only the input's facts apply to it.
    if schema.get("$ref", POLICY) != POLICY:
        name, _, pointer = schema["$ref"].partition("#")
        other = file.with_name(name) if name else file
        target = json.loads(other.read_text())
        for step in pointer.split("/")[1:]:
            target = target[step]
        yield from subschemas(other, target, field)
    for keyword in ("anyOf", "oneOf", "allOf"):
        for branch in schema.get(keyword, []):
            yield from subschemas(file, branch, field)
    for name, member in schema.get("properties", {}).items():
        yield from subschemas(file, member, f"{field}.{name}")
    yield from subschemas(file, schema.get("items"), f"{field}[]")
    yield from subschemas(file, schema.get("additionalProperties"), f"{field}.*")


def schema_facts(file: Path, is_input: bool) -> Iterator[Fact]:
    """An input may gain a type and become optional. Either would break a program that reads an output."""
    name, types = file.name.removesuffix(".schema.json"), defaultdict(set)
    for field, schema in subschemas(
        file, json.loads(file.read_text()), f"{'input' if is_input else 'output'} {name} $"
    ):
        values = [schema["const"]] if "const" in schema else schema.get("enum", [])
        declared = schema.get("type", [])
        types[field].update([declared] if isinstance(declared, str) else declared)
        types[field].update(JSON_TYPES[type(value)] for value in values)
        yield from ((field, f"may be {value!r}") for value in values)
        if schema.get("$ref") == POLICY:
            yield field, "is a policy"
        required = set(schema.get("required", []))
        if is_input:
            yield from ((f"{field}.{key}", "is optional") for key in schema.get("properties", {}).keys() - required)
        else:
            yield from ((f"{field}.{key}", "is always there") for key in required)
            yield from ((f"{field}.{key}", "exists") for key in schema.get("then", {}).get("required", []))
    for field, names in types.items():
        if is_input:
            yield from ((field, f"takes {name}") for name in names)
        else:
            yield field, f"is {' or '.join(sorted(names))}" if names else "exists"


def interface(isoctl: Isoctl, source: Path) -> dict[str, list[str]]:
    facts = {*command_facts(isoctl), *code_facts(source)}
    for file in (source / "schema/json").glob("*.schema.json"):
        if file.name != "common.schema.json":
            facts.update(schema_facts(file, is_input=file.name == POLICY))
    grouped = defaultdict(list)
    for subject, fact in sorted(facts):
        grouped[subject].append(fact)
    return dict(grouped)
