"""The JSON Schemas in schema/json. Whatever a test makes isoctl print with --json is checked against them."""

import json
from functools import cache
from itertools import takewhile
from pathlib import Path

from jsonschema import Draft202012Validator, RefResolver

DIRECTORY = Path(__file__).resolve().parents[3] / "schema/json"
# The lines of a flood are all made by the same code, and validating 10,000 of them takes seconds.
LINE_LIMIT = 100


def schema_path(command):
    """The schema of "gen list" is gen-list.schema.json."""
    return DIRECTORY / f"{command.replace(' ', '-')}.schema.json"


@cache
def validator(name):
    path = schema_path(name)
    schema = json.loads(path.read_text())
    return Draft202012Validator(schema, resolver=RefResolver(path.as_uri(), schema))


def validate_output(arguments, output):
    words = [str(word) for word in takewhile(lambda word: word != "--", arguments)]
    if "--json" not in words or {"--help", "-h", "help"} & set(words) or not output:
        return
    words.remove("--json")
    if output.startswith(('{\n  "error"', '{"error"')):
        validator("error").validate(json.loads(output))
        return
    # test_schemas.py is what fails when a command has no schema.
    for name in {"-".join(words[:1]), "-".join(words[:2])} & schema_names():
        for text in output.splitlines()[:LINE_LIMIT] if name == "log" else [output]:
            validator(name).validate(json.loads(text))


@cache
def schema_names():
    return {path.name.removesuffix(".schema.json") for path in DIRECTORY.iterdir()}
