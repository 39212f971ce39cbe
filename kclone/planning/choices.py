"""Plans --link, --where and --exclude-entities: which topics must be read before the copy, and in which order."""

import dataclasses
import fnmatch
from collections.abc import Mapping

from kclone.errors import did_you_mean
from kclone.masking.checks.choices import check_condition, check_decidable, check_erasure, check_link
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.choosing.erasure import ErasedIds
from kclone.model.choices import Choices, End, Erasure, Link
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.options import ChoiceOptions, Options, TopicOptions, for_topic
from kclone.model.plan import TopicPlan


def planned_links(options: ChoiceOptions, topics: list[str], findings: Findings) -> list[Link]:
    """In the order given, so the last link of a cycle is the one that closes it."""
    links: list[Link] = []
    for link in options.links:
        child, parent = (_selected("--link", end.topic, topics, findings) for end in (link.child, link.parent))
        if child and parent:
            closes_cycle = link.child.topic in _with_ancestors(link.parent.topic, links)
            links.append(dataclasses.replace(link, selects=not closes_cycle))
            if closes_cycle:
                why = "is within one topic" if link.child.topic == link.parent.topic else "closes a cycle"
                findings.about(link.child.topic).add(Code.LINK_CYCLE, f"the link {link} {why}, so it selects nothing")
    return links


def _selected(flag: str, pattern: str, topics: list[str], findings: Findings) -> list[str]:
    """A link takes no glob."""
    found = [
        topic for topic in topics if topic == pattern or (flag != "--link" and fnmatch.fnmatchcase(topic, pattern))
    ]
    if not found:
        findings.add(Code.CHOICE_TOPIC, f"{flag} names {pattern}, which is not selected", did_you_mean(pattern, topics))
    return found


def _with_ancestors(topic: str, links: list[Link]) -> set[str]:
    found, pending = {topic}, [topic]
    for child in pending:
        parents = {link.parent.topic for link in links if link.selects and link.child.topic == child} - found
        found |= parents
        pending += parents
    return found


def following_parents(choice: TopicOptions, links: list[Link]) -> TopicOptions:
    """A share for all topics does not apply again to a child, which follows its parent."""
    children = {
        link.child.topic for link in links if link.selects and for_topic(choice.shares, link.child.topic) is None
    }
    return dataclasses.replace(choice, shares=choice.shares | dict.fromkeys(sorted(children), 100.0))


def is_named(topic: str, options: ChoiceOptions) -> bool:
    ends = [*(end for link in options.links for end in (link.child, link.parent)), *(it.end for it in options.erasures)]
    return any(fnmatch.fnmatchcase(topic, name) for name in (*(end.topic for end in ends), *dict(options.where)))


def plan_choices(
    options: Options,
    links: list[Link],
    plans: Mapping[str, TopicPlan],
    profiles: Mapping[str, TopicProfile],
    compacted: list[str],
    findings: Findings,
) -> tuple[Choices, list[ErasedIds]]:
    """Also gives the ids of each erasure list."""
    choices, erased, topics = (
        Choices([link for link in links if {link.child.topic, link.parent.topic} <= {*plans}]),
        [],
        [*plans],
    )
    errors = sum(item.severity == "error" for item in findings.all)
    for pattern, condition in options.choices.where:
        for topic in _selected("--where", pattern, topics, findings):
            check_condition(condition, profiles[topic], findings.about(topic))
            choices.where.setdefault(topic, []).append(condition)
    for listed in options.choices.erasures:
        for topic in _selected("--exclude-entities", listed.end.topic, topics, findings):
            end = End(topic, listed.end.paths)
            erased.append(check_erasure(listed, end, profiles[topic], findings.about(topic)))
            choices.erasures.append(Erasure(end, listed.file, listed.sha256, erased[-1].count))
    for link in choices.links:
        child, parent = (profiles[end.topic] for end in (link.child, link.parent))
        has_all = not plans[link.parent.topic].is_ranged and len(parent.sample) >= plans[link.parent.topic].offsets
        check_link(link, child, parent, has_all, findings.about(link.child.topic))
    choices.order = _order(choices, plans)
    choices.compacted = [topic for topic in compacted if topic in profiles]
    for topic in choices.order if errors == sum(item.severity == "error" for item in findings.all) else ():
        check_decidable(plans[topic], profiles[topic], choices, findings.about(topic))
    if options.writing.is_incremental:
        _check_increments(choices, options.writing.follow, findings)
    return choices, erased


def _order(choices: Choices, plans: Mapping[str, TopicPlan]) -> list[str]:
    filtered = {*choices.where, *(erasure.end.topic for erasure in choices.erasures)}
    narrowed = filtered | {topic for topic, plan in plans.items() if plan.is_ranged or plan.subset < 100}
    cut = [link for link in choices.links if narrowed & _with_ancestors(link.parent.topic, choices.links)]
    chosen = filtered | {end.topic for link in cut for end in (link.child, link.parent)}
    return choices.parents_first([topic for topic in plans if topic in chosen])


def _check_increments(choices: Choices, follows: bool, findings: Findings) -> None:
    linked = {end.topic for link in choices.links for end in (link.child, link.parent)}
    for topic in choices.order:
        flags = ["--link"] * (topic in linked) + ["--where"] * (topic in choices.where)
        flags += ["--exclude-entities"] * any(erasure.end.topic == topic for erasure in choices.erasures)
        if follows or topic in linked or topic in choices.compacted:
            why = "" if follows or topic in linked else " on a compacted topic"
            message = f"--{'follow' if follows else 'incremental'} cannot be combined with {' and '.join(flags)}{why}"
            findings.about(topic).add(Code.CHOICE_INCREMENTAL, message)
