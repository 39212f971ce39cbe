"""Gives one person's fakes the same per= and country=, wherever that breaks no join."""

from collections import defaultdict
from collections.abc import Iterator

from kclone.maskers.fakes.people import PERSONAL, country_code
from kclone.masking.checks.unlisted_field import UnlistedField
from kclone.masking.pii.names import person_named_in
from kclone.masking.pii.words import terms_of
from kclone.masking.rules.parse import make_rule
from kclone.masking.rules.paths import LAYERS, quote
from kclone.masking.scan.links import own_id
from kclone.masking.scan.proposal import Proposal
from kclone.masking.scan.suiting import suits
from kclone.model.fields import Kind

_COUNTRY = frozenset({"country", "land", "pays", "pais", "paese", "nation"})
_CUSTOMERS = ("customer", "client", "user", "member", "patient", "buyer", "guest", "kunde", "cliente", "account")
_PLACES = frozenset({"billing", "bill", "shipping", "ship", "delivery", "home", "work", "mailing", "pickup", "dropoff"})
_OWN_DETAILS = frozenset({"contact", "profile", "info", "information", "detail", "details", "data"})
_ADDRESSES = ("address", "Address", "home_address", "homeAddress")
Context = tuple[Proposal | None, Proposal | None]  # the fields for per= and for country=


def add_people(by_topic: list[list[Proposal]], groups: list[list[Proposal]]) -> None:
    contexts = {item: context for items in by_topic for item, context in _contexts(items)}
    group_of = {item: group for group in groups for item in group}
    for group in groups:
        actions = {item: _with_context(item, *contexts[item]) for item in group if item in contexts}
        if (
            len(actions) == len(group)
            and all(suits(*it) for it in actions.items())
            and _keeps_joins(group, contexts, group_of)
        ):
            for item, action in actions.items():
                item.action = action


def _with_context(item: Proposal, per: Proposal | None, country: Proposal | None) -> str:
    def path(other: Proposal) -> str:
        is_beside = other.field.segments[:-1] == item.field.segments[:-1]
        text = other.field.segments[-1] if is_beside else other.field.path
        return text if text.replace(".", "_").isidentifier() else quote(text)

    return " ".join((item.action, *(f"{name}={path(it)}" for name, it in (("per", per), ("country", country)) if it)))


def _kind(item: Proposal) -> str:
    options = make_rule("field", item.action).options if item.action.startswith("fake") and not item.part else {}
    return str(options.get("kind", ""))


def _contexts(items: list[Proposal]) -> Iterator[tuple[Proposal, Context]]:
    by_object: dict[tuple[str, ...], list[Proposal]] = defaultdict(list)
    for item in filter(_is_single, items):
        by_object[item.field.segments[:-1]].append(item)
    own = own_id(items)
    people: dict[tuple[object, ...], list[tuple[Proposal, Context]]] = defaultdict(list)
    for holder, members in by_object.items():
        for item in (item for item in members if _kind(item) in PERSONAL):
            outer = _outer_members(item.field, by_object)
            inner = [it for name in _ADDRESSES for it in by_object.get((*holder, name), ()) if _is_outside_lists(it)]
            per = _whose(item, members, own) or _whose(item, outer, own)
            country = _country(item, members, outer) or _country(item, [], inner)
            people[(per,) if per else (holder, _role(item, members))].append((item, (per, country)))
    for fakes in people.values():
        # With no id, the person's email or name says who it is.
        by_kind = {_kind(item): item for item, _ in fakes}
        stand_in = next(filter(None, map(by_kind.get, ("email", "name", "last_name", "street", "postcode"))), None)
        for item, (per, country) in fakes:
            per = (per or stand_in) if len(fakes) > 1 else None
            if per or country:
                yield item, (per, country)


def _is_single(item: Proposal) -> bool:
    """Whether it has one value in its object, which per= and country= can read."""
    field = item.field
    is_named = (
        field.segments
        and field.segments[-1] not in ("*", "**", "@key", *LAYERS)
        and field.segments[0] not in ("@key", "@header")
    )
    is_listed = any(place.outer and place.outer.segments == place.segments for place in field.places)
    is_readable = all(node.kind in (Kind.STRING, Kind.INTEGER) or node.symbols for node in field.nodes)
    return bool(is_named and field.is_plain and is_readable) and not (is_listed or field.pair_key or item.is_settled)


def _is_outside_lists(item: Proposal) -> bool:
    """And no enum, so that it can be read by its path from the record's root."""
    field = item.field
    in_list = any(at.outer and at.outer.segments == at.segments for place in field.places for at in place.lineage)
    is_named = not any(segment in ("*", "**") or "{" in segment for segment in field.segments)
    return is_named and not in_list and not any(node.symbols for node in field.nodes)


def _outer_members(field: UnlistedField, by_object: dict[tuple[str, ...], list[Proposal]]) -> list[Proposal]:
    """Those of the objects round this field's own, if it is a part of their person, as an address is."""
    holder, found = field.segments[:-1], list[Proposal]()
    in_list = any(at.outer and at.outer.segments == at.segments for place in field.places for at in place.lineage)
    while holder and not in_list and not {"*", "**"} & {*holder} and _is_part_of_a_person(holder[-1]):
        holder = holder[:-1]
        found += (it for it in by_object.get(holder, ()) if not any(node.symbols for node in it.field.nodes))
    beside = {member.name for place in field.places if place.parent for member in place.parent.fields}
    return [it for it in found if it.field.path not in beside]  # a field of that name beside it would be read first


def _is_part_of_a_person(name: str) -> bool:
    """An `emergency_contact` is somebody else."""
    return not person_named_in(name) or _OWN_DETAILS.issuperset(terms_of(name))


def _role(item: Proposal, members: list[Proposal]) -> str:
    """Such as "sender". A customer's contact is the customer, unless the record has names of both."""
    role = person_named_in(item.field.name)
    alike = [it for it in members if it is not item and _kind(it) == _kind(item)]
    return "" if role == "contact" and not alike else role


def _whose(item: Proposal, members: list[Proposal], own: Proposal | None) -> Proposal | None:
    role = _role(item, members)
    ids = {it: it.field.evidence.entity for it in members if it.field.evidence and it.field.evidence.kind == "id"}
    ids = {it: entity for it, entity in ids.items() if not any(node.symbols for node in it.field.nodes)}
    if role:
        return next((it for it, entity in ids.items() if entity == role), None)
    named = [it for it in ids if it is own or terms_of(it.field.name) == ("id",)]
    named += [it for it, entity in ids.items() if entity in _CUSTOMERS]
    is_own_person = own in members and own and not ids and not any(node.symbols for node in own.field.nodes)
    return next(iter(named), own if is_own_person else None)


def _country(item: Proposal, members: list[Proposal], outer: list[Proposal]) -> Proposal | None:
    """The one whose name starts like this field's: `ship_country` for `ship_city`."""

    def is_country(other: Proposal) -> bool:
        terms = terms_of(other.field.name)
        is_named = not _COUNTRY.isdisjoint(terms) and (terms[-1] in _COUNTRY or terms[-1] in ("code", "name", "iso"))
        return is_named and (not other.field.texts or any(map(country_code, other.field.texts)))

    def qualifiers(other: Proposal) -> set[str]:
        return {term for term in terms_of(other.field.name) if term in _PLACES} | {_role(other, members)} - {""}

    countries = [*filter(is_country, members)] or [*filter(is_country, outer)]
    fitting = [it for it in countries if qualifiers(it) == qualifiers(item)]
    return next(iter(fitting or (countries if len(countries) == 1 else ())), None)


def _keeps_joins(
    group: list[Proposal], contexts: dict[Proposal, Context], group_of: dict[Proposal, list[Proposal]]
) -> bool:
    """An email, or any value that several fields share, must have one person and one country wherever it stands."""
    if len(group) == 1 and _kind(group[0]) != "email":
        return True
    deciders = {
        tuple(it and id(group_of[it]) if n == 0 else bool(it) for n, it in enumerate(contexts[item])) for item in group
    }
    people: dict[object, set[tuple[object, ...]]] = defaultdict(set)
    for item in group:
        per, country = (
            dict(zip(it.field.records, it.field.values, strict=True)) if it else {} for it in contexts[item]
        )
        if any(len({*it.field.records}) < len(it.field.records) for it in (item, *contexts[item]) if it):
            continue  # several in a record cannot be matched up here; preflight's check still sees them
        for record, value in zip(item.field.records, item.field.values, strict=True):
            people[value].add((str(per.get(record)), country_code(str(country.get(record, "")))))
    has_own_ids = not any(it and it.field.harmless for it, _ in map(contexts.__getitem__, group))
    return len(deciders) == 1 and has_own_ids and all(len(found) == 1 for value, found in people.items() if value)
