"""Mocks for the unit tests of a Pulumi program, which render and check its Helm charts. It needs `pulumi`."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pulumi
from pulumi.runtime import MockCallArgs, MockResourceArgs, Mocks

from .client import Client, Error

TEMPLATE_CALL = "kubernetes:helm:template"
CHART_V3 = "kubernetes:helm.sh/v3:Chart"
HELM_RESOURCES = ("kubernetes:helm.sh/v3:Release", "kubernetes:helm.sh/v4:Chart")
# How Pulumi marks an asset in JSON.
ASSET = {"4dabf18193072939515e22adb298388d": "c44067f5952c0a294b673a41bacd8c17"}


class HelmMocks(Mocks):
    """Gives a v3 `Chart` its children, and remembers each `Chart` and `Release` for `verify`.

    `cluster` is a Kubernetes version such as "1.34", a snapshot file, or "live". `fail_on` names the types of finding
    that fail, in place of those that lose an object or stop a deploy. `others` gets all that is not ours to answer.
    """

    def __init__(
        self, *, cluster: str | None = None, fail_on: Sequence[str] | None = None, others: Mocks | None = None
    ) -> None:
        self._settings = {"sdk": "python", "cluster": cluster, "failOn": fail_on}
        self._others = others
        self._client = Client()
        self._declared: list[dict[str, Any]] = []
        self._v3_names: list[str] = []

    def check(self, program: Callable[[], object]) -> None:
        """Runs a program under these mocks to its end, and verifies it."""

        def run() -> None:
            program()

        pulumi.runtime.set_mocks(self, preview=False)
        try:
            pulumi.runtime.test(run)()  # type: ignore[no-untyped-call]
        finally:
            self._client.close()
        self.verify()

    def verify(self) -> None:
        """Fails with the report on each chart that has findings or cannot be checked, and if there was none."""
        with self._client:
            failures = [text for resource in self._declared if (text := self._failure(resource))]
        if len(self._v3_names) > sum(resource["type"] == CHART_V3 for resource in self._declared):
            names = ", ".join(self._v3_names)
            failures.append(f"of the Charts {names}, not all were rendered: one has an unknown input, or is not done")
        elif not self._declared:
            failures.append("the program declared no Helm Chart or Release")
        if failures:
            raise AssertionError("\n" + "\n".join(failures))

    def call(self, args: MockCallArgs) -> tuple[dict[str, Any], list[tuple[str, str]] | None]:
        if args.token != TEMPLATE_CALL:
            return self._others.call(args) if self._others else ({}, [])
        options = json.loads(args.args["jsonOpts"])
        self._declared.append({"type": CHART_V3, "name": options.get("release_name"), "inputs": options})
        return {"result": self._client.call("pulumi.template", options)["result"]}, []

    def new_resource(self, args: MockResourceArgs) -> tuple[str | None, dict[str, Any]]:
        if args.typ == CHART_V3:
            self._v3_names.append(args.name)
        elif args.typ in HELM_RESOURCES:
            self._declared.append({"type": args.typ, "name": args.name, "inputs": as_json(args.inputs)})
        return self._others.new_resource(args) if self._others else (args.name, args.inputs)

    def _failure(self, resource: Mapping[str, Any]) -> str | None:
        title = f"{resource['type']} {resource['name']}"
        try:
            result = self._client.call("pulumi.check", {**resource, **self._settings})["result"]
        except Error as error:
            return f"{title} could not be checked: {error}"
        return None if result["passed"] else f"{title}: {result['text']}"


def as_json(value: object) -> object:
    """A resource's input, with each asset as Pulumi writes it in JSON."""
    if isinstance(value, pulumi.Asset):
        return {**ASSET, **vars(value)}
    if isinstance(value, Mapping):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_json(item) for item in value]
    return value
