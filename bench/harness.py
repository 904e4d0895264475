"""What every benchmark needs: its options, timed runs of whole processes, and targets."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

ROOT = Path(__file__).resolve().parent.parent
RELEASE_BUILD = ROOT / "target/release/chartproof"

Command = Sequence[str | Path]


def program(name: str) -> str:
    """A path is made absolute, since runs change folder. A bare name is left to PATH."""
    return os.path.abspath(name) if os.sep in name else name


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def options(about: str | None, runs: int, ours: Path | None = RELEASE_BUILD) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bin", type=program, default=ours and str(ours), help="our program (default: %(default)s)")
    parser.add_argument(
        "--helm",
        type=program,
        default=os.environ.get("CHARTPROOF_TEST_HELM_4", "helm"),
        help="Helm 4 (default: the one that `source .ci/programs` names, or else helm)",
    )
    parser.add_argument("--runs", type=positive, default=runs, help="runs of each (default: %(default)s)")
    return parser


@dataclass
class Run:
    seconds: float
    code: int
    output: bytes


class Home:
    """An empty home folder, so that no program sees the user's plugins, caches or kubeconfig."""

    def __enter__(self) -> Self:
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name)
        return self

    def __exit__(self, *_: object) -> None:
        self.folder.cleanup()

    def run(self, command: Command, expect: int | None = 0, keep_output: bool = True) -> Run:
        """Runs `command`, and ends the benchmark unless its exit code is `expect` or that is None."""
        env = {"HOME": str(self.path), "PATH": os.environ.get("PATH", ""), "TZ": "UTC"}
        # The projects that the benchmarks write name charts wherever the corpus is.
        env["CHARTPROOF_ALLOW_OUTSIDE"] = "/"
        output = subprocess.PIPE if keep_output else subprocess.DEVNULL
        began = time.perf_counter()
        try:
            done = subprocess.run(command, env=env, stdout=output, stderr=subprocess.PIPE, check=False)
        except OSError as error:
            sys.exit(f"cannot run {command[0]}: {error.strerror}")
        seconds = time.perf_counter() - began
        if expect not in (None, done.returncode):
            said = done.stderr.decode(errors="replace")[-2000:]
            sys.exit(f"{' '.join(map(str, command))} gave {done.returncode}, not {expect}\n{said}")
        return Run(seconds, done.returncode, done.stdout or b"")

    def weigh(self, command: Command, keep_output: bool = True) -> tuple[Run, float]:
        """A run and its peak memory in MiB. It needs GNU time: a child of Python inherits Python's peak."""
        with tempfile.NamedTemporaryFile("r") as peak:
            run = self.run(["time", "-f", "%M", "-o", peak.name, *command], keep_output=keep_output)
            return run, int(peak.read()) / 1024

    def race(self, commands: Sequence[Command], runs: int, expect: int | None = 0) -> list[float]:
        """The median seconds of each command. They take turns, so that a busy moment slows them all."""
        turns = [[self.run(command, expect, keep_output=False).seconds for command in commands] for _ in range(runs)]
        return [statistics.median(times) for times in zip(*turns, strict=True)]


@dataclass
class Targets:
    missed: list[str] = field(default_factory=list)

    def at_least(self, what: str, figure: float, target: float) -> None:
        self.note(what, figure, f"at least {target:g}", figure >= target)

    def at_most(self, what: str, figure: float, target: float) -> None:
        self.note(what, figure, f"at most {target:g}", figure <= target)

    def note(self, what: str, figure: float, target: str, is_met: bool) -> None:
        print(f"{'ok' if is_met else 'MISSED':7}{what:62}{figure:9.2f}  (target: {target})", flush=True)
        if not is_met:
            self.missed.append(what)

    def exit_code(self) -> int:
        return int(bool(self.missed))
