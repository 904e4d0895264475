"""Charts that each call one family of template functions, or one way of printing, on large input."""

import json
import random
from pathlib import Path

TEXT_BYTES, BINARY_BYTES, RECORDS = 1 << 20, 1 << 20, 2000

TEXT = '$text := .Files.Get "text"'
BINARY = '$binary := .Files.Get "binary"'
WORDS = '$words := .Files.Get "text" | splitList " "'
DATA = '$data := .Files.Get "data" | fromJson'

# The file of each family, how a template reads it, and the pipelines to time.
FAMILIES: dict[str, tuple[str, str, list[str]]] = {
    "print-bytes": (
        "binary",
        "$files := .Files",
        ["print $files", 'printf "%d" $files', "dict $files 1 | keys | first"],
    ),
    "print-bytes-hex": (
        "binary",
        "$files := .Files",
        ['printf "%#v" $files', 'printf "%x" $files', 'printf "%4d" $files'],
    ),
    "print-values": ("data", DATA, ["print $data", 'printf "%#v" $data', 'printf "%q" $data', "toString $data"]),
    "print-numbers": ("", "$n := until 200000", ["print $n", 'printf "%08x" $n', 'join "," $n', "seq 200000"]),
    "quote": ("binary", BINARY, ["quote $binary", 'printf "%+q" $binary', "squote $binary"]),
    "escape": ("binary", BINARY, ["html $binary", "js $binary", "urlquery $binary"]),
    "indent": (
        "text",
        TEXT,
        ["nindent 4 $text", "trim $text", "quote $text", 'repeat 1000000 "ab"', "cat $text $text"],
    ),
    "case": ("text", TEXT, [f"{name} $text" for name in ("upper", "lower", "title", "untitle", "swapcase")]),
    "identifiers": ("text", TEXT, [f"{name} $text" for name in ("camelcase", "snakecase", "kebabcase")]),
    "words": ("text", TEXT, ["wrap 40 $text", "nospace $text", "initials $text", "abbrev 100 $text"]),
    "split": ("text", TEXT, ['replace "e " "_" $text', 'splitList "a " $text | len', 'split " " $text | len']),
    "regex": (
        "text",
        TEXT,
        [
            'regexReplaceAll "(a+)b" $text "$1"',
            r'regexFindAll "\\w+" $text -1 | len',
            r'regexSplit "\\s" $text -1 | len',
        ],
    ),
    "encode": ("binary", BINARY, ["b64enc $binary | b64dec", "b32enc $binary | b32dec"]),
    "encode-lines": ("binary", BINARY, [r'b64enc $binary | wrapWith 64 "\n" | b64dec']),
    "checksums": ("binary", BINARY, [f"{name}sum $binary" for name in ("sha1", "sha256", "sha512", "adler32")]),
    "random": ("text", TEXT, ["shuffle $text | len", "randAlphaNum 20000 | len", "randBytes 200000 | len"]),
    "lists": (
        "text",
        WORDS,
        [
            f"{call} | len"
            for call in ("sortAlpha $words", "reverse $words", "compact $words", "chunk 3 $words", 'without $words "a"')
        ],
    ),
    "uniq": ("data", DATA, ["values $data | uniq | len", "untilStep 0 3000 1 | toJson | fromJsonArray | uniq | len"]),
    "dicts": (
        "data",
        DATA,
        ["merge (dict) (deepCopy $data) $data | len", "deepEqual $data (deepCopy $data)", "keys $data | len"],
    ),
    "yaml": ("data", DATA, ["toYaml $data | fromYaml | len", "toYamlPretty $data"]),
    "json": ("data", DATA, ["toJson $data | fromJson | len", "toPrettyJson $data", "toRawJson $data"]),
    "toml": ("data", DATA, ["toToml $data | fromToml | len"]),
}

# Functions of small arguments, each called once in every turn of a loop.
TURNS = 20_000
LOOPS = {
    "integers": 'add . 1 | mul 3 | max 7 | printf "%05d" | atoi',
    "floats": "round (addf . 0.5 | mulf 1.25 | divf 3) 4",
    "dates": 'dateInZone "2006-01-02 15:04" . "UTC" | toDate "2006-01-02 15:04" | unixEpoch',
    "versions": 'print "1.2." . | semverCompare ">=1.2.500-0 <2"',
    "paths": 'print "https://host/a/../b/" . ".txt?q=1" | urlParse | urlJoin | clean | base',
    "small-regex": r'print "name-" . | regexFind "\\d+$"',
    "include": 'include "name" .',
}


def inputs(share: float) -> dict[str, bytes]:
    draw = random.Random(1)
    words = ["".join(draw.choices("abcdeABC_12", k=draw.randint(1, 9))) for _ in range(5000)]
    lines = (" ".join(draw.choices(words, k=10)) for _ in range(int(TEXT_BYTES * share) // 60))
    data = {
        f"key{number}": {"name": draw.choice(words), "size": draw.random(), "ports": [number, 80], "on": True}
        for number in range(int(RECORDS * share))
    }
    text = "\n".join(lines).encode()
    return {"text": text, "binary": draw.randbytes(int(BINARY_BYTES * share)), "data": json.dumps(data).encode()}


def write(folder: Path, template: str, files: dict[str, bytes]) -> Path:
    (folder / "templates").mkdir(parents=True)
    (folder / "Chart.yaml").write_text(f"apiVersion: v2\nname: {folder.name}\nversion: 1.0.0\n")
    (folder / "templates/a.yaml").write_text(template)
    for name, contents in files.items():
        (folder / name).write_bytes(contents)
    return folder


def charts(root: Path, share: float = 1) -> list[Path]:
    """One for each family, with `share` of the full input.

    Results are printed as their lengths, so that reading the output back is no part of the time.
    """
    files, written = inputs(share), []
    for family, (file, reading, pipelines) in FAMILIES.items():
        lines = [f"k{number}: {{{{ {pipeline} | toString | len }}}}\n" for number, pipeline in enumerate(pipelines)]
        template = f"{{{{ {reading} }}}}\n" + "".join(lines)
        written.append(write(root / family, template, {file: files[file]} if file else {}))
    for family, pipeline in LOOPS.items():
        loop = f"{{{{ range until {int(TURNS * share)} }}}}{{{{ {pipeline} }}}}{{{{ end }}}}"
        helpers = f'{{{{ define "name" }}}}n{{{{ . }}}}{{{{ end }}}}{{{{ define "loop" }}}}{loop}{{{{ end }}}}'
        written.append(write(root / family, helpers + 'sum: {{ include "loop" . | adler32sum }}\n', {}))
    return written
