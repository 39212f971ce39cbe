"""Surveys every field tree of a topic: each version of its schemas, and what its sample shows beyond them."""

from collections import defaultdict
from dataclasses import dataclass

from kclone.fields import Field, Kind, Node
from kclone.formats.inference import infer
from kclone.formats.plain import Plain, as_text
from kclone.planning.discovery import Discovered
from kclone.planning.study import Study
from kclone.records.rewriter import Record
from kclone.registry.client import Version
from kclone.rules.paths import Part
from kclone.rules.rule import Rule
from kclone.rules.survey import Place, Survey, survey

_PREFIXES = {Part.KEY: "@key", Part.VALUE: "", Part.HEADER: "@header"}


@dataclass(frozen=True)
class Tree:
    part: Part
    survey: Survey
    version: Version | None = None
    # Taken from framed records, so it only adds what their schemas leave open: JSON in strings, map entries.
    is_supplement: bool = False


@dataclass(frozen=True)
class Take:
    tree: Tree
    place: Place
    branches: list[Node]


class Coverage:
    def __init__(self, study: Study) -> None:
        found, codecs, records = study.found, study.codecs, study.sample.records
        self.layout = study.layout
        self.has_sample = bool(records)
        self.trees: list[Tree] = []
        for part, discovered in found.items():
            for version in discovered.versions:
                for root in codecs[version.id].roots(discovered.layout.type_names) if version.id in codecs else ():
                    self._add(part, root, version)
            if discovered.unframed:
                self._add(part, _unframed_tree(discovered))
            if discovered.decoded:
                self._add(part, infer(discovered.decoded), is_supplement=True)
        if headers := _header_tree(records):
            self._add(Part.HEADER, headers)

    def _add(self, part: Part, root: Node, version: Version | None = None, is_supplement: bool = False) -> None:
        cursor = self.layout.cursor(part, tags=version is not None)
        surveyed = survey(root, cursor, self.layout.renames, _PREFIXES[part])
        self.trees.append(Tree(part, surveyed, version, is_supplement))

    def takes(self, rule: Rule) -> list[Take]:
        takes = [
            Take(tree, place, branches)
            for tree in self.trees
            for place, branches in tree.survey.taken.get(rule, {}).items()
        ]
        declared = [take for take in takes if not take.tree.is_supplement]
        return declared or ([] if any(not tree.is_supplement for tree, _ in self.matches(rule)) else takes)

    def matches(self, rule: Rule) -> list[tuple[Tree, Place]]:
        """The places that its path names, whether or not it gets them."""
        return [(tree, place) for tree in self.trees for place in tree.survey.matched.get(rule, ())]


def _unframed_tree(discovered: Discovered) -> Node:
    tree = infer(discovered.unframed)
    if discovered.layout.plain is Plain.JSON:  # a value as a whole cannot be dropped
        tree.branches = tree.alternatives
    return tree


def _header_tree(records: list[Record]) -> Node | None:
    by_name = defaultdict(list)
    for _, _, headers in records:
        for name, content in headers or ():
            text = as_text(content) if content else ""
            by_name[name].append(content if text is None else text)
    fields = [Field(name, infer(contents)) for name, contents in by_name.items()]
    return Node(Kind.RECORD, "headers", fields=fields) if fields else None
