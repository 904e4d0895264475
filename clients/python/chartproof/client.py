"""The connection to `chartproof serve`."""

import importlib.metadata
import json
import subprocess
import threading
from collections.abc import Mapping, Sequence
from typing import Any, Self, cast

from .types import Release, Rendered, Report


class Error(Exception):
    """Why one request failed. The client goes on working."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind
        """`template`, `values`, `cluster`, `limit` and so on, or `ended` if the server gave no answer."""


def binary() -> str:
    """The program that came with this package, which need not be on the PATH."""
    for file in importlib.metadata.files("chartproof") or []:
        if file.name in ("chartproof", "chartproof.exe"):
            return str(file.locate())
    raise Error("ended", "this installation of chartproof has no binary; give Client a command")


class Client:
    """Starts the server at the first call, and again if it has died. Threads may share it, and take turns."""

    def __init__(self, command: Sequence[str] | None = None) -> None:
        self._command = list(command) if command else [binary(), "serve"]
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def render(self, release: Release) -> Rendered:
        """The manifest and the objects of a release."""
        answer = self.call("render", release)
        return cast(Rendered, {**answer["result"], "warnings": answer.get("warnings", [])})

    def validate(self, release: Release) -> Report:
        """Whether the cluster would take a release."""
        return self._report("validate", release)

    def compare(self, release: Release) -> Report:
        """What each mode in `as` does otherwise than `helm install`."""
        return self._report("compare", release)

    def diff(self, old: Release, new: Release) -> Report:
        """What going from one release to the other changes, loses or fails on."""
        return self._report("diff", {"old": old, "new": new})

    def call(self, method: str, params: Mapping[str, Any]) -> dict[str, Any]:
        """The whole answer to any method of `serve`."""
        request = json.dumps({"id": 1, "method": method, "params": params}, allow_nan=False).encode() + b"\n"
        with self._lock:
            try:
                answer: dict[str, Any] = json.loads(self._exchange(request))
            except BaseException:
                # After an interrupt, the answer that is still to come would be taken for the next call's.
                self._stop()
                raise
        if "error" in answer:
            raise Error(answer["error"]["kind"], answer["error"]["message"])
        return answer

    def close(self) -> None:
        with self._lock:
            self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _report(self, method: str, params: Mapping[str, Any]) -> Report:
        answer = self.call(method, params)
        report: Report = answer["result"]
        report["notes"] += answer.get("notes", [])
        return report

    def _exchange(self, request: bytes) -> bytes:
        if self._process is None or self._process.poll() is not None:
            self._stop()
            self._process = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(request)
            self._process.stdin.flush()
        except OSError as error:
            raise Error("ended", "chartproof serve has ended") from error
        line = self._process.stdout.readline()
        if not line.endswith(b"\n"):
            raise Error("ended", "chartproof serve has ended")
        return line

    def _stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.communicate()
            self._process = None
