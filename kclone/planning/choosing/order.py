"""Plans --link, --where and --exclude-entities: which topics must be read before the copy, and in which order."""

import dataclasses
import fnmatch
from collections.abc import Mapping, Sequence

from kclone.errors import did_you_mean
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.choosing.checks.erased_elsewhere import fields_to_search
from kclone.masking.choosing.checks.fields import check_condition, check_decidable, check_erasure, check_link
from kclone.masking.choosing.facts import Criteria
from kclone.model.choices import Choices, End, Erasure, Link
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.options import ChoiceOptions, Options, TopicOptions, for_topic
from kclone.model.plan import TopicPlan

_FEWEST_HASHED_IDS = 20  # a shorter list could be guessed from its hash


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


def _with_ancestors(topic: str, links: Sequence[Link]) -> set[str]:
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


def is_named(topic: str, options: Options) -> bool:
    """Whether the choices need the topic's profile. An erased id may be in any topic."""
    choices = options.choices
    linked = (end.topic for link in choices.links for end in (link.child, link.parent))
    is_filtered = any(fnmatch.fnmatchcase(topic, name) for name in (*linked, *dict(choices.where)))
    return is_filtered or bool(choices.erasures or options.topics.subset_path(topic))


def plan_choices(
    options: Options,
    links: list[Link],
    topics: list[TopicPlan],
    profiles: Mapping[str, TopicProfile],
    compacted: list[str],
    findings: Findings,
) -> tuple[Choices, Criteria]:
    plans, criteria, erasures = {plan.source: plan for plan in topics}, Criteria(), []
    errors, where = sum(item.level == "error" for item in findings.all), dict[str, list[str]]()
    for pattern, condition in options.choices.where:
        for topic in _selected("--where", pattern, [*plans], findings):
            where.setdefault(topic, []).append(check_condition(condition, profiles[topic], findings.about(topic)))
            criteria.where.setdefault(topic, []).append(condition)
    for listed in options.choices.erasures:
        for topic in _selected("--exclude-entities", listed.end.topic, [*plans], findings):
            end = End(topic, listed.end.paths)
            criteria.erased.append(ids := check_erasure(listed, end, profiles[topic], findings.about(topic)))
            sha256 = listed.sha256 if ids.count >= _FEWEST_HASHED_IDS else ""
            erasures.append(Erasure(end, listed.file, sha256, ids.count))
    choices = Choices([link for link in links if {link.child.topic, link.parent.topic} <= {*plans}], where, erasures)
    for link in choices.links:
        child, parent = (profiles[end.topic] for end in (link.child, link.parent))
        check_link(link, child, parent, findings.about(link.child.topic))
    # In change events a row has several records, and a later one may lack or change the field that decides.
    by_field = {topic for topic, plan in plans.items() if plan.subset_by and not plan.subset_by.startswith("@key")}
    rows = {topic for topic in profiles if profiles[topic].content == "change events"}
    by_last_value = {*compacted, *rows.intersection({*where, *choices.linked, *by_field})}
    order = _order(choices, plans, by_field & rows)
    choices = dataclasses.replace(choices, order=order, compacted=[it for it in profiles if it in by_last_value])
    if errors == sum(item.level == "error" for item in findings.all):
        searched = [
            dataclasses.replace(erasure, also_searched=fields_to_search(erasure.end, ids, choices, profiles))
            for erasure, ids in zip(erasures, criteria.erased, strict=True)
        ]
        choices = dataclasses.replace(choices, erasures=searched)
        for topic in order:
            check_decidable(plans[topic], profiles[topic], choices, criteria, findings.about(topic))
    if options.writing.is_incremental:
        _check_increments(choices, by_field, options.writing.follow, findings)
    return choices, criteria


def _order(choices: Choices, plans: Mapping[str, TopicPlan], by_row: set[str]) -> list[str]:
    filtered = {*choices.where, *(erasure.end.topic for erasure in choices.erasures), *by_row}
    narrowed = filtered | {topic for topic, plan in plans.items() if plan.is_ranged or plan.subset < 100}
    cut = [link for link in choices.links if narrowed & _with_ancestors(link.parent.topic, choices.links)]
    chosen = filtered | {end.topic for link in cut for end in (link.child, link.parent)}
    return choices.parents_first([topic for topic in plans if topic in chosen])


def _check_increments(choices: Choices, by_field: set[str], follows: bool, findings: Findings) -> None:
    linked = choices.linked
    for topic in choices.order:
        flags = ["--link"] * (topic in linked) + ["--where"] * (topic in choices.where)
        flags += ["--subset-by"] * (topic in by_field)
        flags += ["--exclude-entities"] * any(erasure.end.topic == topic for erasure in choices.erasures)
        if follows or topic in linked or topic in choices.compacted:
            why = "" if follows or topic in linked else " on a compacted topic, or on change events"
            message = f"--{'follow' if follows else 'incremental'} cannot be combined with {' and '.join(flags)}{why}"
            findings.about(topic).add(Code.CHOICE_INCREMENTAL, message)
