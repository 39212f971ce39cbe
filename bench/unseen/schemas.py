"""A public schema, from the package that ships it. `python -m bench.unseen.schemas ADDRESS` lists its fields.

An address is `pypi:NAME==VERSION:FILE` or `npm:NAME@VERSION:FILE`. After FILE, `#/a/pointer` names a part of a JSON
document, and `#Name` a Protobuf message.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from kclone.masking.formats.codecs import codec_for
from kclone.masking.rules.matcher import NO_MATCH
from kclone.masking.rules.schema_match import match_schema
from kclone.model.schemas import Reference, Schema

DOWNLOADS = Path(__file__).parents[2] / ".testbed/unseen"


@dataclass
class Labelled:
    address: str
    topic: str
    personal: set[str] = field(default_factory=set)
    values: dict[str, list[object]] = field(default_factory=dict)


def labelled(half):
    found = []
    for line in Path(__file__).with_name(f"{half}_fields.txt").read_text().splitlines():
        if line.startswith("## "):
            found.append(Labelled(*line[3:].split()))
        elif match := re.fullmatch(r"([+-]) (.+?) (\[.*\])( few)?", line):  # "few" marks a set that many records share
            found[-1].values[match[2]] = [it for it in json.loads(match[3]) if not isinstance(it, dict | list)] * (
                10 if match[4] else 1
            )
            found[-1].personal |= {match[2]} if match[1] == "+" else set()
    return found


def unpacked(registry, package):
    """Only downloads: nothing in the package is run."""
    folder = DOWNLOADS / re.sub(r"\W", "_", package)
    if not folder.exists():
        with tempfile.TemporaryDirectory() as scratch:
            pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
            command = [*pip, "--ignore-requires-python"] if registry == "pypi" else ["npm", "pack", "--ignore-scripts"]
            subprocess.run([*command, package], cwd=scratch, check=True, capture_output=True)
            shutil.unpack_archive(next(Path(scratch).iterdir()), folder, "zip" if registry == "pypi" else "gztar")
    return folder if registry == "pypi" else next(folder.iterdir())


def _with_imports(path):
    imports = re.findall(r'^import (?:public )?"(?!google/protobuf/)(.*)";', text := path.read_text(), re.MULTILINE)
    files = {name: above / name for name in imports for above in path.parents if (above / name).exists()}
    return Schema("PROTOBUF", text, tuple(Reference(name, name, 1, _with_imports(at)) for name, at in files.items()))


def load(address):
    """The schema, and the names of its message if it is Protobuf."""
    registry, package, place = address.split(":", 2)
    name, _, part = place.partition("#")
    path = unpacked(registry, package) / name
    if path.suffix == ".proto":
        return _with_imports(path), (part,)
    if path.suffix == ".avsc":
        return Schema("AVRO", path.read_text()), ()
    document = inner = json.loads(path.read_text())
    for step in part.split("/")[1:]:
        inner = inner[step]
    shared = {key: document[key] for key in ("definitions", "$defs", "components", "schemas") if key in document}
    return Schema("JSON", json.dumps(shared | inner)), ()


def root_of(schema, names):
    codec = codec_for(schema)
    return next(node for node in codec.types() if node.label.rpartition(".")[2] in names) if names else codec.root


def leaves(root):
    return {place.path: place.node for place in match_schema(root, NO_MATCH).places if place.is_leaf and place.path}


if __name__ == "__main__":
    for path, node in leaves(root_of(*load(sys.argv[1]))).items():
        print(f"{path}\t{node.label}")
