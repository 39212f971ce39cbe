"""Scan's precision and recall on labelled public schemas. `--tuning` takes the half that may be looked at."""

import contextlib
import sys
from collections import Counter
from unittest import mock

from bench.unseen import schemas
from kclone.masking.checks import unlisted
from kclone.masking.checks.profile import PartProfile, Root, Sample, TopicProfile
from kclone.masking.records.schemas import TopicSchemas
from kclone.masking.records.spec import MaskingSpec
from kclone.masking.rules.matcher import MatchState
from kclone.masking.rules.parse import parse_rules
from kclone.masking.rules.schema_match import match_schema
from kclone.masking.scan import covering, pairs
from kclone.masking.scan.proposing import propose
from kclone.model.layout import PartLayout, PlannedVersion
from kclone.model.records import Part
from tests.support.masking import OneSchema


def masked_by_scan(labelled, values):
    """The labelled values are handed to scan in place of a sample's. A field left undecided is not copied."""

    def collect_values(_, gaps):
        for gap in (gap for gap in gaps if not gap.pair_key and gap.segments[-1:] != ("@key",)):
            gap.values = [value for path in {place.path for place in gap.places} for value in values.get(path, ())]
            gap.records = list(range(len(gap.values)))

    schema, names = schemas.load(labelled.address)
    root = schemas.root_of(schema, names)
    layout = {Part.KEY: PartLayout(), Part.VALUE: PartLayout(versions=(PlannedVersion("t-value", 1, 1),))}
    spec = MaskingSpec(layout, TopicSchemas(labelled.topic, layout, OneSchema(schema)), ())
    profile = TopicProfile(spec, Sample(), {Part.KEY: PartProfile(), Part.VALUE: PartProfile()})
    vars(profile)["roots"] = [Root(Part.VALUE, root, profile.roots[0].version, codec=profile.roots[0].codec)]
    with contextlib.ExitStack() as patches:
        for module in (unlisted, covering, pairs):
            patches.enter_context(mock.patch.object(module, "collect_values", collect_values))
        proposals = propose(profile)
    rules = parse_rules("\n".join(line for item in proposals for line in item.rules), "")
    taken = match_schema(root, MatchState.at_root(rules, Part.VALUE)).taken
    copied = {place.path for rule in taken if not rule.masks for place in taken[rule]}
    copied -= {place.path for rule in taken if rule.part for place in taken[rule]}
    reviewed = {place.path for item in proposals if item.needs_review for place in item.field.places}
    remarks = {place.path: f"{item.action} # {item.remark}" for item in proposals for place in item.field.places}
    return labelled.values.keys() - copied, reviewed & labelled.values.keys(), remarks


if __name__ == "__main__":
    is_tuning = "--tuning" in sys.argv
    print("| Sample | Fields | Personal | Masked | Precision | Recall | To review |\n|---|---|---|---|---|---|---|")
    for sample in ("None", "Lifelike values"):
        total = Counter()
        for item in schemas.labelled("tuning" if is_tuning else "held_back"):
            masked, reviewed, remarks = masked_by_scan(item, {} if sample == "None" else item.values)
            missed = item.personal - masked
            total.update(fields=len(item.values), personal=len(item.personal), masked=len(masked), missed=len(missed))
            total.update(reviewed=len(reviewed))
            for path in sorted(masked ^ item.personal) if is_tuning and sample != "None" else ():
                what = "missed" if path in missed else "needless"
                print(what, item.topic, path, item.values[path][:2], remarks.get(path), file=sys.stderr)
        found = total["personal"] - total["missed"]
        figures = (sample, total["fields"], total["personal"], total["masked"])
        shares = f"{found / total['masked']:.3f} | {found / total['personal']:.3f}"
        print(f"| {' | '.join(map(str, figures))} | {shares} | {total['reviewed'] / total['fields']:.1%} |")
