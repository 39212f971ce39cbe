"""Writes the reference parts of the manual from the code. `make docs` runs it, and a test checks that it has been run.

A generated part starts after a line `<!-- generated: NAME -->`, and ends before `<!-- end -->`.
"""

import ast
import dataclasses
import enum
import inspect
import re
import typing
from collections.abc import Mapping, Sequence
from pathlib import Path

import kclone
from kclone.cli.options import SECTIONS
from kclone.config.job import FLAGS, flag_name
from kclone.errors import Reason
from kclone.maskers import Masker, Option, Setting
from kclone.model.choices import Choices, ChosenCount, End, Erasure, Link, VerifiedErasure, VerifiedLink
from kclone.model.codes import Code
from kclone.model.counts import CopiedTopic, Rejections, RuleHits
from kclone.model.findings import Finding
from kclone.model.layout import PartLayout, PlannedVersion
from kclone.model.plan import KeyFacts, TopicPlan
from kclone.model.report import (
    Failure,
    GuardSummary,
    Outline,
    PlannedField,
    PlannedRule,
    PlannedTopic,
    Preflight,
    Report,
    Scan,
    ScannedField,
    ScannedTopic,
    SnapshotSummary,
    Verification,
    VerifiedTopic,
)
from kclone.model.snapshot import Manifest, SnapshotTopic, StoredReference, StoredSchema
from kclone.model.state import DataFile
from kclone.report.actions import actions_markdown

DOCS = Path(__file__).parent


def sentence(text):
    text = re.sub(r"(?<![\w`.-])(--[a-z-]+|@json|\$ref|\[topics\]|\S*\*\*|[a-z]+=(?=\W))", r"`\1`", text).replace(
        "|", "\\|"
    )
    starts_with_a_name = re.match(r"kclone|replace|drop", text)
    return (text if starts_with_a_name else text[:1].upper() + text[1:]).rstrip(".") + "."


def table(columns, rows):
    return "\n".join("| " + " | ".join(row) + " |" for row in [columns, ["---"] * len(columns), *rows])


def flags():
    sections = {}
    for name, field in FLAGS.items():
        rows = sections.setdefault(SECTIONS[name], []) if name in SECTIONS else [*sections.values()][-1]
        facts = field.metadata
        takes = (facts["metavar"] or "|".join(facts.get("choices", ()))).replace("|", "\\|")
        names = ", ".join([*facts.get("short", ()), flag_name(name)])
        meaning, _, default = facts["help"].partition("  [default: ")
        rows.append([f"`{names} {takes}".strip() + "`", meaning, default.rstrip("]") or str(field.default or "")])
    return "\n\n".join(
        f"## {title}\n\n{table(['Flag', 'Meaning', 'Default'], rows)}" for title, rows in sections.items()
    )


def codes():
    """Grouped by the comments in the enum."""
    parts = []
    for title, body in re.findall(r"^    # (.*)\n((?:.+\n)+)", inspect.getsource(Code), re.MULTILINE):
        members = (Code[name] for name in re.findall(r"^    ([A-Z_]+) =", body, re.MULTILINE))
        rows = [[f"`{item.code}`", item.severity, sentence(item.meaning), sentence(item.fix)] for item in members]
        parts.append(f"### {title}\n\n{table(['Code', 'Usually', 'Meaning', 'What to do'], rows)}")
    return "\n\n".join(parts)


def reasons():
    """In a message, a reason follows the word "rejected", so some have no subject."""

    def whole(meaning):
        with_verb = re.sub(r"^(?=not|neither|in |past|larger)", "is ", meaning)
        return sentence(re.sub(r"^(?=is |does )", "it ", with_verb))

    rows = [[f"`{item.code}`", whole(item.meaning), sentence(item.fix)] for item in Reason]
    return table(["Code", "What is wrong with the record", "What to do"], rows)


def fields_of(kind):
    """Each field that the class itself declares, with the comment beside it."""
    source = inspect.getsource(kind)
    for node in ast.parse(source).body[0].body:
        if isinstance(node, ast.AnnAssign):
            comment = source.splitlines()[node.end_lineno - 1].partition("  # ")[2]
            yield node.target.id, sentence(comment) if comment else ""


def report():
    kinds = (Report, Failure, CopiedTopic, RuleHits, Rejections, Finding, Verification, VerifiedTopic, Preflight)
    kinds += (PlannedTopic, PlannedRule, PlannedField, PartLayout, PlannedVersion, KeyFacts)
    kinds += (GuardSummary, Outline, Choices, ChosenCount, Link, End, Erasure, VerifiedLink, VerifiedErasure)
    kinds += (SnapshotSummary, Scan, ScannedTopic, ScannedField)
    return json_tables(kinds)


def manifest():
    return json_tables((Manifest, SnapshotTopic, DataFile, StoredSchema, StoredReference))


def json_tables(kinds):
    parts = []
    for kind in kinds:
        inherited = fields_of(TopicPlan) if kind is PlannedTopic else ()
        hints = {field.name: field.type for field in dataclasses.fields(kind)}
        rows = [[f"`{name}`", json_type(hints[name]), text] for name, text in (*inherited, *fields_of(kind))]
        parts.append(f"### {kind.__name__}\n\n{table(['Key', 'Type', 'Meaning'], rows)}")
    return "\n\n".join(parts)


def json_type(hint):
    inner = [item for item in typing.get_args(hint) if item is not Ellipsis]
    origin = typing.get_origin(hint)
    if origin is typing.Literal or (isinstance(hint, type) and issubclass(hint, enum.Enum)):
        return " or ".join(f"`{value}`" for value in inner or hint)
    if origin in (list, tuple, Sequence, dict, Mapping):
        return f"{'map' if origin in (dict, Mapping) else 'list'} of {json_type(inner[-1])}"
    if inner:
        return " or ".join(map(json_type, inner))
    names = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
    return names.get(hint, hint.__name__)


def functions():
    rows = [
        [f"`kclone.{item.__name__}(job)`", item.__doc__]
        for item in (kclone.preflight, kclone.run, kclone.export, kclone.restore)
    ]
    rows.append(['`kclone.records(snapshot, topic="*")`', kclone.records.__doc__])
    return table(["Function", "Does"], rows)


def plugins():
    tables = (
        f"### {kind.__name__}\n\n"
        + table(["Field", "Meaning"], [[f"`{name}`", text] for name, text in fields_of(kind)])
        for kind in (Masker, Option, Setting)
    )
    return "\n\n".join(tables)


def pages():
    """What each page should hold."""
    parts = {part.__name__: part for part in (flags, codes, reasons, report, manifest, functions, plugins)}
    marked = re.compile(r"(<!-- generated: (\w+) -->\n).*?(?=<!-- end -->)", re.DOTALL)
    texts = {path: path.read_text() for path in DOCS.glob("*.md")}
    filled = {
        path: marked.sub(lambda found: f"{found[1]}\n{parts[found[2]]()}\n\n", text) for path, text in texts.items()
    }
    return filled | {DOCS / "actions.md": actions_markdown()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
