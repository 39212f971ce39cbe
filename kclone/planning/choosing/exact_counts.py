"""What the first pass shows of conditions, links and erasure lists, on all the records."""

import itertools
import shlex
from collections.abc import Mapping

from kclone.io.choosing.chooser import Chooser
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.sample_joins import FIX_NARROW_TYPE, NARROW_TYPE
from kclone.masking.choosing.checks.fields import ends_agree
from kclone.model.choices import Choices, End, Link
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.plan import Plan
from kclone.model.wording import plural, some_of

_MANY_IDS = 20  # with this many, it is no chance if under a quarter of them find a parent
_EXPECTED_CHILDREN = 5  # likewise, if none of them is chosen


def check_choices(plan: Plan, chooser: Chooser, profiles: Mapping[str, TopicProfile], findings: Findings) -> None:
    choices = plan.choices
    for topic in choices.where:
        _check_conditions(topic, bool(plan.destinations[topic].position), chooser, findings.about(topic))
    for link in choices.links:
        if {link.child.topic, link.parent.topic} <= chooser.facts.keys():
            about = findings.about(link.child.topic)
            if problem := _mismatch(link, choices, chooser) or _dispute(link, choices, chooser):
                about.add(Code.LINK_UNMATCHED, problem, paths=[",".join(link.child.paths)])
            _check_results(link, chooser, profiles, about)
    for topic in (topic.source for topic in plan.topics if topic.source in choices.order and topic.subset == 100):
        if topic not in choices.where:
            _check_children(topic, choices, chooser, findings.about(topic))
    _check_erasures(choices, chooser, findings)


def _check_conditions(topic: str, is_increment: bool, chooser: Chooser, findings: Findings) -> None:
    where = chooser.readers[topic].where
    assert where
    for path in (condition.path.text for condition in where.near_misses):
        message = f"no record has a value of --where {path}, but some have it in another case or with other padding"
        findings.add(Code.CHOICE_EMPTY, message, paths=[path])
    # A night may well bring no record that meets the condition.
    if not (where.is_ever_met or where.near_misses or is_increment) and (count := chooser.facts[topic].count_live()):
        findings.add(Code.CHOICE_EMPTY, f"--where holds for none of its {plural(count, 'record')}")


def _mismatch(link: Link, choices: Choices, chooser: Chooser) -> str:
    child, parent = chooser.facts[link.child.topic], chooser.facts[link.parent.topic]
    named, held = child.all_ids(link.child.paths), parent.all_ids(link.parent.paths)
    count, matched = child.count_ids(named), child.count_ids(named, [held])
    if count == matched or not parent.count_ids(held):
        return ""
    if near := child.count_near(link.child.paths, parent, link.parent.paths):
        how = "only in another letter case, or with other leading zeros or spaces"
        return f"{near:,} of the {plural(count, 'id')} in {link.child} are in {link.parent} {how}"
    # One field may refer to several topics.
    tables = [chooser.facts[it.topic].all_ids(it.paths) for it in _parents_of(link, choices, chooser)]
    if not matched or (count >= _MANY_IDS and 4 * child.count_ids(named, [held, *tables]) < count):
        return f"{matched:,} of the {plural(count, 'id')} in {link.child} are among those of {link.parent}"
    return ""


def _dispute(link: Link, choices: Choices, chooser: Chooser) -> str:
    for other in _parents_of(link, choices, chooser) if link.selects else ():
        tables = chooser.left_out(link.parent), chooser.facts[other.topic].all_ids(other.paths), chooser.left_out(other)
        if count := chooser.facts[link.child.topic].count_disputed(link.child.paths, *tables):
            return (
                f"{link.child} is linked to two parents, and {plural(count, 'id')} that {other} copies would lose "
                f"their children, because {link.parent} leaves out the same ids"
            )
    return ""


def _parents_of(link: Link, choices: Choices, chooser: Chooser) -> list[End]:
    """The other parents of its child's field."""
    ends = (it.parent for it in choices.links if it.selects and it.child == link.child and it.parent != link.parent)
    return [end for end in ends if end.topic in chooser.facts]


def _check_results(link: Link, chooser: Chooser, profiles: Mapping[str, TopicProfile], findings: Findings) -> None:
    """Two ends with one action may still differ, in ids of a size that the sample lacks."""
    ids = itertools.chain.from_iterable(chooser.readers[link.child.topic].examples[link.child.paths].values())
    is_known = any((item.code, item.topic) == (Code.RULE_BREAKS_JOIN.code, findings.topic) for item in findings.all)
    if not is_known and ends_agree(link, profiles[link.child.topic], profiles[link.parent.topic], ids) is False:
        message = f"{link.child} and {link.parent} have one action, but {NARROW_TYPE}"
        findings.add(Code.RULE_BREAKS_JOIN, message, FIX_NARROW_TYPE, paths=link.child.paths)


def _check_children(topic: str, choices: Choices, chooser: Chooser, findings: Findings) -> None:
    parents = [link.parent.topic for link in choices.links if link.selects and link.child.topic == topic]
    if not parents or chooser.facts[topic].count_live(only_chosen=True):
        return
    count = expected = float(chooser.facts[topic].count_live())
    for facts in (chooser.facts[parent] for parent in parents if parent in chooser.facts):
        expected *= facts.count_live(only_chosen=True) / max(1, facts.count_live())
    if expected >= _EXPECTED_CHILDREN:
        message = f"its links leave out all of its {plural(int(count), 'record')}, although some parents are copied"
        findings.add(Code.CHOICE_EMPTY, message, Code.LINK_UNMATCHED.fix)


def _check_erasures(choices: Choices, chooser: Chooser, findings: Findings) -> None:
    for erasure, matches in zip(choices.erasures, chooser.matches, strict=True):
        near = matches.near_lines
        problems = {
            f"nearly matches one in {erasure.end}, whose records would be copied": near,
            f"looks unlike every {erasure.end}": [line for line in matches.unlike_lines if line not in near],
        }
        for what, lines in problems.items():
            if lines:
                message = f"{some_of(f'{erasure.file}:{line}' for line in lines)}: the id on that line {what}"
                findings.about(erasure.end.topic).add(Code.ERASURE_UNLIKE, message)
    chooser.report_sightings(findings)


def check_unlinked(links: list[Link], chooser: Chooser, findings: Findings) -> None:
    """`links` are those that the job lacks."""
    for link in links:
        erased = chooser.facts[link.parent.topic].erased_ids(link.parent.paths)
        if count := chooser.facts[link.child.topic].count_naming(
            link.child.paths, erased, is_in=True, only_chosen=True
        ):
            message = f"{link.child.paths[0]} names an erased {link.parent} in {plural(count, 'chosen record')}"
            hint = f"to leave those out, give --link {shlex.quote(str(link))}"
            findings.about(link.child.topic).add(Code.ERASURE_UNLINKED, message, hint, paths=link.child.paths)
