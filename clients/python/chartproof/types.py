"""What requests and answers hold. docs/embedding.md and docs/schemas/report.schema.json say what each key means."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

Release = Mapping[str, Any]
"""The keys that a release has in chartproof.yaml, and those of a request."""


class Resource(TypedDict):
    apiVersion: str
    kind: str
    namespace: str | None
    name: str


class Location(TypedDict):
    file: str
    line: int | None


class Cause(Location):
    kind: str
    fact: str
    confirmed: bool


class Change(TypedDict):
    path: str
    expected: Any
    actual: Any


class Finding(TypedDict):
    type: str
    side: str
    resource: Resource | None
    message: str
    changes: list[Change]
    causes: list[Cause]
    fix: str | None
    template: NotRequired[str]
    advice: NotRequired[str]
    locations: NotRequired[list[Location]]


class Note(TypedDict):
    topic: str
    message: str


class Side(TypedDict):
    name: str
    mode: str | None
    helm: str | None
    cluster: str | None
    digest: str | None


class Report(TypedDict):
    version: int
    sides: list[Side]
    findings: list[Finding]
    notes: list[Note]


class Chart(TypedDict):
    name: str
    version: str
    appVersion: str
    digest: str
    deprecated: bool


class Rendered(TypedDict):
    manifest: str
    objects: list[dict[str, Any]]
    chart: Chart
    notes: str
    """What NOTES.txt prints. It may hold secrets."""
    warnings: list[Finding]
    """The documents that are not among the objects, because nothing can apply them."""
