"""What is left of the sampled values under the actions that change only a part of them, such as scrub and mask."""

from collections import Counter
from collections.abc import Callable

from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.unlisted import Fields
from kclone.masking.guard.settling import fitting_action, rule_line
from kclone.masking.rules.leaves import Leaf
from kclone.masking.rules.paths import parse_path, spellings
from kclone.masking.rules.rule import Rule
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.wording import all_of

_FREE_TEXT = ("text", "sql", "link", "pair", "encoded", "tagged")  # most such values may well have nothing to scrub


def may_leave_text(rule: Rule) -> bool:
    masker = rule.masker
    is_whole = masker.always_changes or masker.lifelike or masker.gives_empty or masker.coarsens
    return rule.masks and masker.reads_value and not is_whole and not rule.into


class Leftovers:
    def __init__(self, printable: Callable[[str], str]) -> None:
        self._printable = printable
        self._seen: Counter[tuple[Rule, str]] = Counter()
        self._unchanged: Counter[tuple[Rule, str]] = Counter()

    def add(self, originals: list[Leaf], results: list[Leaf]) -> None:
        """The leaves of one record, before and after."""
        now = {(leaf.position, leaf.value) for leaf in results if type(leaf.value) is str}
        for leaf in originals:
            if (
                leaf.rule
                and may_leave_text(leaf.rule)
                and type(leaf.value) is str
                and any(map(str.isalnum, leaf.value))
            ):
                place = leaf.rule, self._printable(leaf.path)
                self._seen[place] += 1
                self._unchanged[place] += (leaf.position, leaf.value) in now

    def report(self, profile: TopicProfile, findings: Findings) -> None:
        idle = [place for place, count in self._seen.items() if 2 * self._unchanged[place] > count]
        for rule, path in idle:
            if not rule.masker.free_text:
                message = (
                    f"{self._unchanged[rule, path]:,} of {self._seen[rule, path]:,} sampled values stay as they are"
                )
                findings.add(Code.RULE_CHANGES_NOTHING, message, rule=rule.source, paths=[path])
        if scrubbed := {path: rule for rule, path in idle if rule.masker.free_text}:
            _report_personal(scrubbed, profile, findings)


def _report_personal(scrubbed: dict[str, Rule], profile: TopicProfile, findings: Findings) -> None:
    """Such as a person's name, which scrub does not take for one when it stands alone."""
    others = tuple(rule for rule in profile.spec.rules if not rule.masker.free_text and rule.masks)
    by_rule: dict[Rule, dict[str, str]] = {}
    for field in Fields(profile, others).unlisted():
        if field.evidence and field.evidence.is_sure and field.evidence.kind not in _FREE_TEXT:
            for path in spellings(parse_path(field.path)) & scrubbed.keys():
                by_rule.setdefault(scrubbed[path], {})[path] = field.evidence.why
    for rule, personal in by_rule.items():
        listed = all_of(f"{path} ({why})" for path, why in personal.items())
        lines = [line for path in personal for line in rule_line(profile.spec.topic, path, fitting_action(path))]
        findings.add(
            Code.FIELD_LOOKS_PERSONAL,
            f"these look personal, and {rule.masker.name} leaves most of their values as they are: {listed}",
            "give each another action, above this rule",
            rule=rule.source,
            paths=personal,
            lines=lines,
        )
