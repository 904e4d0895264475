"""Keeps the fields of the built-in kinds, renderer/admission/src/schema/types.txt, for `record-mocks`."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

TABLE = Path(__file__).resolve().parent.parent / "renderer/admission/src/schema/types.txt"
HEADER = """\
# The fields of the built-in kinds, for each minor version of Kubernetes. Written by scripts/record-mocks.
#
#   TYPE MINORS [GROUP/VERSION]   a type; one that has a group and version is a kind
#    FIELD SHAPE [MINORS]         one of its fields, in all of the type's minors unless it names some
#
# A shape is a scalar, a type (without its package where that is the same), {SHAPE} for a map, or [SHAPE] for a
# list. The fields that tell a list's items apart follow it, each with its default; * makes the list a set.
"""
FIRST_MINOR_WITH_OPENAPI_3 = 24
# Types that Go reads with code of their own.
SCALAR_TYPES = {
    "Quantity": "quantity",
    "IntOrString": "int-or-string",
    "Time": "time",
    "MicroTime": "time",
    "ByteString": "bytes",
    "RawExtension": "any",
    "FieldsV1": "any",
    "JSON": "any",
    "JSONSchemaPropsOrArray": "any",
    "JSONSchemaPropsOrBool": "any",
    "JSONSchemaPropsOrStringArray": "any",
    "CustomResourceSubresourceStatus": "any",
}
RUST_SCALARS = {"String": "string", "bool": "bool", "i32": "int32", "i64": "int64", "f64": "number"}


@dataclass
class Type:
    api_version: str = ""
    fields: dict[str, str] = field(default_factory=dict)


Types = dict[str, Type]
"""By a name such as `core.v1.Container`."""


def spans_of(minors: list[int]) -> str:
    runs = [[minor for _, minor in run] for _, run in groupby(enumerate(minors), lambda at: at[1] - at[0])]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def minors_in(spans: str) -> list[int]:
    ends = [span.split("-") for span in spans.split(",")]
    return [minor for end in ends for minor in range(int(end[0]), int(end[-1]) + 1)]


def package_of(name: str) -> str:
    return name.rpartition(".")[0] + "."


def read_table() -> dict[int, Types]:
    table: dict[int, Types] = {}
    name, minors = "", list[int]()
    for line in TABLE.read_text().splitlines() if TABLE.exists() else []:
        if line.startswith(" "):
            key, shape, *spans = line.split()
            shape = re.sub(r"^([\[{]*)(?=[A-Z])", rf"\1{package_of(name)}", shape)
            for minor in minors_in(spans[0]) if spans else minors:
                table[minor][name].fields[key] = shape
        elif line and not line.startswith("#"):
            name = line.split()[0]
            minors = minors_in(line.split()[1])
            for minor in minors:
                table.setdefault(minor, {})[name] = Type("".join(line.split()[2:]))
    return table


def store(minor: int, types: Types) -> None:
    table = dict(sorted((read_table() | {minor: types}).items()))
    lines = [HEADER]
    for name in sorted({name for types in table.values() for name in types}):
        versions = {minor: types[name] for minor, types in table.items() if name in types}
        api_version = max(it.api_version for it in versions.values())
        lines.append(f"{name} {spans_of(list(versions))} {api_version}".rstrip())
        rows: dict[tuple[str, str], list[int]] = {}
        for number, version in versions.items():
            for row in version.fields.items():
                rows.setdefault(row, []).append(number)
        for (key, shape), minors in sorted(rows.items()):
            spans = "" if minors == list(versions) else spans_of(minors)
            lines.append(f" {key} {shape.replace(package_of(name), '')} {spans}".rstrip())
    draft = TABLE.with_suffix(".new")
    draft.write_text("\n".join(lines) + "\n")
    draft.replace(TABLE)


def reachable(types: Types, kinds: Iterable[tuple[str, str]]) -> Types:
    """The types of the kinds, and all that those hold."""
    wanted = set(kinds)
    pending = [name for name, it in types.items() if (it.api_version, name.split(".")[-1]) in wanted]
    kept: Types = {}
    while pending:
        name = pending.pop()
        if name not in kept:
            kept[name] = types[name]
            pending += re.findall(r"\w+\.v\w+\.[A-Z]\w+", " ".join(types[name].fields.values()))
    return kept


def short_name(parts: list[str]) -> str:
    return SCALAR_TYPES.get(parts[-1]) or ".".join(parts[-3:])


def reference_in(schema: dict[str, Any]) -> str:
    return str(schema.get("allOf", [schema])[0].get("$ref", "")).rpartition("/")[2]


def list_keys(schema: dict[str, Any], definitions: dict[str, Any], has_defaults: bool) -> str:
    """What server-side apply merges a list by. Where no list type is given, it goes by the patch strategy."""
    merges = "merge" in schema.get("x-kubernetes-patch-strategy", "")
    list_type = schema.get("x-kubernetes-list-type", "map" if merges else "atomic")
    if list_type == "atomic":
        return ""
    keys = schema.get("x-kubernetes-list-map-keys") or schema.get("x-kubernetes-patch-merge-key", "").split()
    if list_type == "set" or not keys:
        return "*"
    item = definitions[reference_in(schema["items"])]["properties"]
    # OpenAPI 2 is served without its defaults, so there any key may have one.
    defaults = [item.get(key, {}).get("default") if has_defaults else "TCP" * (key == "protocol") for key in keys]
    return ",".join(key if default is None else f"{key}={default}" for key, default in zip(keys, defaults, strict=True))


def shape_of(schema: dict[str, Any], definitions: dict[str, Any], has_defaults: bool) -> str:
    if reference := reference_in(schema):
        return short_name(reference.split("."))
    match schema.get("type"):
        case "array":
            item = shape_of(schema["items"], definitions, has_defaults)
            return f"[{item}]{list_keys(schema, definitions, has_defaults)}"
        case "object" if "additionalProperties" in schema:
            return f"{{{shape_of(schema['additionalProperties'], definitions, has_defaults)}}}"
        case "string":
            return "bytes" if schema.get("format") == "byte" else "string"
        case "integer":
            return "int32" if schema.get("format") == "int32" else "int64"
        case "boolean":
            return "bool"
        case "number":
            return "number"
    return "any"


def recorded(get: Callable[[str], bytes], minor: int, kinds: Iterable[tuple[str, str]]) -> Types:
    """The types of a running server."""
    kinds = list(kinds)
    has_defaults = minor >= FIRST_MINOR_WITH_OPENAPI_3
    definitions: dict[str, Any] = {}
    if has_defaults:
        for api_version in sorted({api_version for api_version, _ in kinds}):
            path = f"/openapi/v3/{'apis' if '/' in api_version else 'api'}/{api_version}"
            try:
                definitions |= json.loads(get(path))["components"]["schemas"]
            except OSError:
                # The aggregator's own group came to OpenAPI 3 later than the others.
                definitions = json.loads(get("/openapi/v2"))["definitions"] | definitions
    else:
        definitions = json.loads(get("/openapi/v2"))["definitions"]
    types: Types = {}
    for name, schema in definitions.items():
        fields = {key: shape_of(it, definitions, has_defaults) for key, it in schema.get("properties", {}).items()}
        served = schema.get("x-kubernetes-group-version-kind", [])
        api_version = f"{served[0]['group']}/{served[0]['version']}".lstrip("/") if len(served) == 1 else ""
        types[short_name(name.split("."))] = Type(api_version, fields)
    if not has_defaults:
        borrow_defaults(types, read_table().get(FIRST_MINOR_WITH_OPENAPI_3, {}))
    return reachable(types, kinds)


def borrow_defaults(types: Types, later: Types) -> None:
    """Takes the defaults of a list's keys from a later minor, where that has the same keys."""
    for name in types.keys() & later.keys():
        for key, shape in later[name].fields.items():
            if re.sub(r"=\w*", "", shape) == re.sub(r"=\w*", "", types[name].fields.get(key, "")):
                types[name].fields[key] = shape


def rust_shape(written: str) -> str:
    outer, _, inner = written.removesuffix(">").partition("<")
    match outer.split("::")[-1]:
        case "Option" | "Box":
            return rust_shape(inner)
        case "Vec":
            return f"[{rust_shape(inner)}]"
        case "BTreeMap":
            return f"{{{rust_shape(inner.partition(', ')[2])}}}"
        case name:
            return RUST_SCALARS.get(name) or short_name(outer.split("::"))


def derived(sources: Path, minor: int, kinds: Iterable[tuple[str, str]]) -> Types:
    """The types in k8s-openapi's folder for a minor. They do not tell list keys, so those carry over."""
    before = read_table()[minor - 1]
    types: Types = {}
    for file in sources.glob("**/*.rs"):
        code = file.read_text()
        # A type without fields is written as a tuple.
        if not (struct := re.search(r"^pub struct (\w+)(\(| \{\n.*?^\})", code, re.MULTILINE | re.DOTALL)):
            continue
        name = short_name([*file.parent.parts, struct[1]])
        members = dict(re.findall(r"^    pub (\w+): (.*),$", struct[2], re.MULTILINE))
        api_version = re.search(r"""const API_VERSION: &'static str = "(.*)";""", code)
        types[name] = Type(api_version[1] if api_version else "")
        for key, member in re.findall(r'"(\S+)" => Field::Key_(\w+),', code):
            shape = rust_shape(members.get(member, "String"))
            known = before.get(name, Type()).fields.get(key, "")
            types[name].fields[key] = known if shape.endswith("]") and known.startswith(shape) else shape
    return reachable(types, kinds)
