"""The releases that benchmarks render: those of a corpus, or else the charts of testcharts/."""

import argparse
import json
import re
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT, Home

KEY_MATERIAL = re.compile(rb"-----BEGIN [A-Z ]+-----(\s|\\n)+[A-Za-z0-9+/]{60}|LS0tLS1CRUdJTi|\$2a\$\d|JDJhJD")


@dataclass(frozen=True)
class Case:
    name: str
    chart: Path
    flags: tuple[str, ...] = ()

    def command(self, program: str) -> list[str]:
        return [program, "template", "rel", str(self.chart), *self.flags]

    def entry(self, name: str) -> dict[str, object]:
        """The case as a release of a project file."""
        parser = argparse.ArgumentParser(prog=self.name)
        parser.add_argument("-f", "--values", action="append", type=lambda file: {"file": file})
        parser.add_argument("-a", "--api-versions", action="append", dest="apiVersions")
        parser.add_argument("-n", "--namespace")
        parser.add_argument("--kube-version", dest="kubeVersion")
        parser.add_argument("--include-crds", action="store_true", dest="includeCrds")
        given = {key: value for key, value in vars(parser.parse_args(self.flags)).items() if value}
        return {"name": name, "chart": str(self.chart), **given}


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "corpus",
        nargs="?",
        type=Path,
        help='a folder whose cases.jsonl has lines of {"name", "chart", "args"} (default: testcharts/)',
    )
    parser.add_argument("--only", default="/default$", metavar="REGEX", help="its cases to take (default: %(default)s)")


def load(corpus: Path | None = None, only: str = "") -> list[Case]:
    if corpus is None:
        return [Case(file.parent.name, file.parent) for file in sorted(ROOT.glob("testcharts/*/Chart.yaml"))]
    root = corpus.resolve()
    try:
        specs = [json.loads(line) for line in (root / "cases.jsonl").read_text().splitlines()]
    except (OSError, ValueError) as error:
        sys.exit(f"cannot read {root / 'cases.jsonl'}: {error}")

    def anchored(word: str) -> str:
        return str(root / word) if (root / word).is_file() else word

    return [
        Case(spec["name"], root / spec["chart"], tuple(map(anchored, spec.get("args", []))))
        for spec in specs
        if re.search(only, spec["name"])
    ]


def without_keys(home: Home, program: str, cases: list[Case]) -> list[Case]:
    """The cases that `program` renders with no cluster and that print no key, which would dwarf all else."""

    def is_plain(case: Case) -> bool:
        run = home.run(case.command(program), expect=None)
        return run.code == 0 and not KEY_MATERIAL.search(run.output)

    with ThreadPoolExecutor(2) as pool:
        kept = [case for case, keep in zip(cases, pool.map(is_plain, cases), strict=True) if keep]
    print(f"{len(kept)} of {len(cases)} cases; the others make keys, or do not render without a cluster", flush=True)
    return kept or sys.exit("no case is left")


def write_project(folder: Path, cases: Iterable[Case]) -> Path:
    """A project file with one release for each of `cases`, in order."""
    releases = [case.entry(f"rel-{number}") for number, case in enumerate(cases)]
    folder.mkdir()
    file = folder / "chartproof.yaml"
    file.write_text(json.dumps({"version": 1, "releases": releases}, indent=1))
    return file
