"""Validate YAML files against schemas/<kind>.schema.json, by their top-level `kind`.

The schemas are generated from Rust types. This checks them with a validator that shares no code
with the generator, as a user's editor would.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

SCHEMAS = Path(__file__).resolve().parent.parent / "schemas"
SUFFIX = ".schema.json"
# Keywords whose value is data, and those whose value maps arbitrary names to schemas.
DATA_KEYWORDS = {"const", "default", "enum", "examples"}
MAP_KEYWORDS = {"$defs", "definitions", "dependentSchemas", "patternProperties", "properties"}


class Loader(yaml.SafeLoader):
    """Reads `on`, `no` and dates as text, as YAML 1.2 does; PyYAML implements 1.1."""


def construct_text(loader: Loader, node: yaml.ScalarNode) -> str:
    return loader.construct_scalar(node)


def construct_bool(loader: Loader, node: yaml.ScalarNode) -> bool | str:
    text = construct_text(loader, node)
    return {"true": True, "false": False}.get(text.lower(), text)


Loader.add_constructor("tag:yaml.org,2002:bool", construct_bool)
Loader.add_constructor("tag:yaml.org,2002:timestamp", construct_text)
Loader.add_constructor("tag:yaml.org,2002:value", construct_text)


def undescribed(schema: object, pointer: str = "#") -> Iterator[str]:
    """Yield a JSON pointer to each property that lacks a description."""
    if isinstance(schema, list):
        for index, item in enumerate(schema):
            yield from undescribed(item, f"{pointer}/{index}")
    elif isinstance(schema, dict):
        for name, entry in schema.get("properties", {}).items():
            if not (isinstance(entry, dict) and entry.get("description")):
                yield f"{pointer}/properties/{name}"
        for keyword, value in schema.items():
            if keyword in MAP_KEYWORDS:
                for name, entry in value.items():
                    yield from undescribed(entry, f"{pointer}/{keyword}/{name}")
            elif keyword not in DATA_KEYWORDS:
                yield from undescribed(value, f"{pointer}/{keyword}")


def load_schemas(folder: Path) -> tuple[dict[str, Draft202012Validator], list[str]]:
    """Return a validator for each valid schema, by kind, and the problems found."""
    validators, problems = {}, []
    meta = Draft202012Validator(Draft202012Validator.META_SCHEMA)
    for path in sorted(folder.glob(f"*{SUFFIX}")):
        try:
            schema = json.loads(path.read_bytes())
        except ValueError as error:
            problems.append(f"{path}: {error}")
            continue
        if invalid := list(violations(meta, schema)):
            problems += [f"{path}: {problem}" for problem in invalid]
            continue
        problems += [f"{path}: {pointer} has no description" for pointer in undescribed(schema)]
        validators[path.name.removesuffix(SUFFIX)] = Draft202012Validator(schema)
    return validators, problems


def violations(validator: Draft202012Validator, document: Any) -> Iterator[str]:
    for error in validator.iter_errors(document):
        # Of the branches of an `anyOf`, the closest says most.
        cause = best_match([error])
        yield f"{cause.json_path}: {cause.message}"


def check_file(path: Path, validators: dict[str, Draft202012Validator]) -> list[str]:
    try:
        document = yaml.load(path.read_bytes(), Loader)
    except yaml.YAMLError as error:
        return [str(error)]
    kind = document.get("kind") if isinstance(document, dict) else None
    if not isinstance(kind, str):
        return ["has no top-level `kind`"]
    if kind not in validators:
        return [f"there is no valid {kind}{SUFFIX}"]
    return list(violations(validators[kind], document))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--schemas", type=Path, default=SCHEMAS, metavar="FOLDER")
    args = parser.parse_args()

    validators, problems = load_schemas(args.schemas)
    checked = 0
    for folder in args.folders:
        paths = sorted(folder.rglob("*.yaml"))
        if not paths:
            problems.append(f"{folder}: holds no YAML file")
        for path in paths:
            problems += [f"{path}: {problem}" for problem in check_file(path, validators)]
        checked += len(paths)

    for problem in problems:
        print(problem, file=sys.stderr)
    print(f"{checked} files, {len(validators)} schemas, {len(problems)} problems")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
