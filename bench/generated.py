"""Charts of any size, each large in one way. A chart is its files by path."""

import io
import tarfile
from collections.abc import Callable
from pathlib import Path

Files = dict[str, str]

OBJECT = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n"


def chart_yaml(name: str) -> str:
    return f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n"


def empty(_: int) -> Files:
    return {"templates/a.yaml": OBJECT.format(name="a")}


def templates(size: int) -> Files:
    """Each template makes one `tpl` call, of a text of its own."""
    call = '  text: {{ tpl "{{ .Release.Name }}-NUMBER" . }}\n'
    return {
        f"templates/t{number}.yaml": OBJECT.format(name=f"t{number}") + call.replace("NUMBER", str(number))
        for number in range(size)
    }


def subcharts(size: int) -> Files:
    """Each has a condition, values, a share of `global` and a named template."""
    names = [f"sub{number}" for number in range(size)]
    entries = "".join(f"- {{name: {name}, version: 1.0.0, condition: {name}.enabled}}\n" for name in names)
    files = {"Chart.yaml": chart_yaml("big") + "dependencies:\n" + entries, "values.yaml": "global: {tier: web}\n"}
    for name in names:
        files[f"charts/{name}/Chart.yaml"] = chart_yaml(name)
        files[f"charts/{name}/values.yaml"] = "enabled: true\nimage: {name: app, tag: one}\n"
        files[f"charts/{name}/templates/_a.tpl"] = '{{ define "' + name + '" }}{{ .Values.global.tier }}{{ end }}'
        files[f"charts/{name}/templates/a.yaml"] = OBJECT.format(name=name) + '  tier: {{ include "' + name + '" . }}\n'
    return files


def values(size: int) -> Files:
    lines = "".join(f"  key{number}: {{image: app-{number}, ports: [80, 443]}}\n" for number in range(size))
    body = "  all: {{ toYaml .Values.items | sha256sum }}\n"
    return {"values.yaml": "items:\n" + lines, "templates/a.yaml": OBJECT.format(name="a") + body}


def output(size: int) -> Files:
    body = (
        "{{- range until "
        + str(size)
        + " }}\n  key{{ . }}: a line of the length that real manifests have\n{{- end }}\n"
    )
    return {"templates/a.yaml": OBJECT.format(name="a") + body}


def objects(size: int) -> Files:
    """Every tenth object shows the value `edition`, so that two renders can differ."""
    body = OBJECT.format(name="c{{ . }}") + "  edition: e{{ if eq (mod . 10) 0 }}{{ $.Values.edition }}{{ end }}\n"
    return {"templates/a.yaml": "{{- range until " + str(size) + " }}\n---\n" + body + "{{- end }}\n"}


def growing(start: str, step: str, size: int) -> Files:
    loop = "{{- $all := " + start + " }}{{ range until " + str(size) + " }}{{ $all = " + step + " }}{{ end }}\n"
    return {"templates/a.yaml": loop + OBJECT.format(name="a") + '  size: "{{ len $all }}"\n'}


def append_loop(size: int) -> Files:
    return growing("list", "append $all .", size)


def merge_loop(size: int) -> Files:
    return growing("dict", 'merge (dict (print "k" .) .) $all', size)


def write(parent: Path, shape: Callable[[int], Files], size: int) -> Path:
    """The chart as an archive. In a folder, thousands of tiny files would time the file system."""
    archive = parent / f"{shape.__name__}-{size}.tgz"
    with tarfile.open(archive, "w:gz", format=tarfile.USTAR_FORMAT) as tar:
        for name, text in ({"Chart.yaml": chart_yaml("big")} | shape(size)).items():
            member = tarfile.TarInfo(f"big/{name}")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return archive
