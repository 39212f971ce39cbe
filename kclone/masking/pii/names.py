"""What a field's name, and the place where it stands, say that it holds.

The head of a name decides, which in English is its last word: an `email_address` is an email, and an
`ip_provider_speed` is a speed. A head such as `value` or `line1` takes the meaning of what it is in.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kclone.masking.pii import vocabulary as v
from kclone.masking.pii.words import terms_of

Terms = tuple[str, ...]
_QUESTIONS = frozenset({"is", "has", "can", "use", "allow", "should", "enable", "total", "count", "max", "min", "avg"})
IN_A_PERSONAL_FIELD = "the field that it is in"
_LONGEST_PHRASE = 4
# Where a field is one of these, so is nearly every part of it.
_WHOLES = frozenset({"street", "name", "first_name", "last_name", "phone", "birth", "place", "trait"})
_CODED = frozenset({"code", "id", "name", "label", "address", "amount", "description", "content", "body", "coding"})
_NO_PARTS = frozenset(
    {"id", "company", "organization", "department", "dept", "default", "primary", "active", "created", "start", "end"}
)
_PARTS_AFTER_ALL = (("name", "prefix"), ("birth", "date"))
_SIGNS_OF_A_PERSON = frozenset({"first_name", "last_name", "birth"})


class Meaning(NamedTuple):
    kind: str
    entity: str = ""  # whose id it is
    is_sure: bool = True
    why: str = "its name"


@dataclass(frozen=True)
class Surroundings:
    holders: Sequence[str] = ()  # what the field is in: its parent, that one's type, and at the top the topic
    above: Sequence[str] = ()  # the fields further out, nearest first
    beside: frozenset[str] = frozenset()  # what the other fields of its object say of that: see `signs_in`


def signs_in(names: Iterable[str]) -> frozenset[str]:
    """Whether an object with these fields is a person, holds an address, or is a point or a sum of money."""
    all_terms = [terms for terms in map(terms_of, names) if terms]
    found = [(terms, phrase) for terms in all_terms if (phrase := _phrase(_trimmed(terms), v.PHRASES))]
    kinds = {kind for _, (kind, _) in found}
    own = {kind for terms, (kind, start) in found if start == 0}  # not a customer_email in an order
    heads = {terms for terms in all_terms if len(terms) == 1}
    is_person = own & _SIGNS_OF_A_PERSON or (
        own & {"email", "login"} and (("name",) in heads or own & {"phone", "name", "link"})
    )
    signs = {
        "person": is_person or ("gender",) in heads,
        "address": kinds & {"city", "postcode"},
        "point": "place" in kinds,
        "money": heads == {("unit",), ("nanos",)},  # Protobuf's, whose amount is its `units`
    }
    return frozenset(sign for sign, holds in signs.items() if holds)


def meaning_of(name: str, around: Surroundings) -> Meaning | None:
    terms = terms_of(name)
    if not terms or terms[0] in _QUESTIONS or terms[:2] == ("number", "of"):
        return None
    if terms[-1] == "sql" or (terms == ("query",) and "source" in around.holders):  # Debezium's copy of the statement
        return Meaning("sql")
    if terms[-1] == "login" and terms[0] in ("last", "first"):  # a time
        return None
    found = _by_phrase(terms, around) or _by_person(terms, around) or _by_holder(terms, around)
    return found or _likely(terms, around) or _firm(terms, around)


def sensitive_meaning(name: str, around: Surroundings) -> Meaning | None:
    """For any name that has such a word in it, whatever its last word is: `has_disability`, `visa_type`."""
    is_a_part = len(terms_of(name)) == 1 and terms_of(name)[0] not in v.IDS - {"code"} | {"status", "unit"}
    names = (name, *around.holders[:1]) if is_a_part and around.above else (name,)
    if any(v.SENSITIVE.match(term) for it in names for term in terms_of(it)):
        return Meaning("trait", is_sure=False, why="a word of its name")
    return None


def _firm(terms: Terms, around: Surroundings) -> Meaning | None:
    """A customer's firm is often named after the customer."""
    rest = terms[:-1] if terms[-1] == "name" else terms
    if rest[-1:] and rest[-1] in v.FIRMS and is_in_a_person(around):
        return Meaning("company", is_sure=False, why="it is in a person's record")
    return None


def is_in_a_person(around: Surroundings) -> bool:
    return "person" in around.beside or any(map(_person_in, _holders(around)))


def person_named_in(name: str) -> str:
    """Such as "sender" for `sender_email`."""
    return next((term for term in terms_of(name) if term in v.PEOPLE), "")


def says_little(name: str) -> bool:
    """Whether a name leaves open what the field holds, so that its doc or values may decide."""
    terms = terms_of(name)
    return not terms or not (terms[0] in _QUESTIONS or terms[-1] in v.ABOUT - {"code", "date"})


def _trimmed(terms: Terms) -> Terms:
    while len(terms) > 1 and terms[-1] in v.GENERIC and not _phrase(terms, v.PHRASES):
        terms = terms[:-1]
    return terms


def _phrase(terms: Terms, known: dict[str, str]) -> tuple[str, int] | None:
    """The meaning of the longest phrase that ends the name, and where that starts."""
    starts = range(max(0, len(terms) - _LONGEST_PHRASE), len(terms))
    return next(((known[text], start) for start in starts if (text := "".join(terms[start:])) in known), None)


def _by_phrase(terms: Terms, around: Surroundings) -> Meaning | None:
    is_about = terms[-1] in (v.ABOUT | v.IDS | {"name", "url"}) - {"number"}
    for end in range(len(terms), 0, -1):
        if found := _phrase(terms[:end], v.PHRASES):
            kind, start = found
            if end < len(terms) and is_about and not _is_still_it(kind, terms[end:]):
                return None
            is_head = all(term in v.GENERIC for term in terms[end:]) or is_about
            qualifiers = {*terms[:start], *_inner_holder(around)}
            if kind == "street" and terms[start:end] == ("address",):
                if qualifiers & v.MACHINES:
                    return None
                if terms == ("address",) and (outer := _holder_kind(around)) in ("email", "ip"):
                    kind = outer
            is_of_a_thing = {*terms[:start][-1:], *(qualifiers if not start else ())} & v.THINGS
            if (kind == "text" and not is_head) or (kind in ("text", "name") and is_of_a_thing):
                return None
            return Meaning(kind, is_sure=is_head)
    return None


def _is_still_it(kind: str, rest: Terms) -> bool:
    """A gender's code is the gender, and an avatar's URL the avatar. An email's id is not the email."""
    heads = {
        "trait": ("code", "name", "amount", "status"),
        "link": ("url",),
        "number": ("id", "code"),
        "login": ("id", "url", "name"),
        "birth": ("date", "datetime", "on", "at"),
    }
    return len(rest) == 1 and rest[0] in heads.get(kind, ())


def _person_in(terms: Terms) -> str | None:
    """The last word only: a customer_order is an order."""
    while len(terms) > 1 and terms[-1] in v.WRAPPERS:
        terms = terms[:-1]
    if terms[-2:] in (("assigned", "to"), ("bill", "to"), ("ship", "to")) or (
        len(terms) > 1 and terms[-1] == "by" and terms[-2] not in v.NOT_DONE_BY
    ):
        return "user"
    is_ledger = terms[-1:] == ("account",) and not (v.PEOPLE | v.ID_QUALIFIERS | {"merchant"}).issuperset(terms[-2:])
    last = terms[-1] if terms and terms[-2:] != ("user", "agent") and not is_ledger else ""
    return last if last in v.PEOPLE else None


def _holders(around: Surroundings) -> list[Terms]:
    """Past any wrapper, such as the `properties` of a contact."""
    holders = list(map(terms_of, around.holders))
    for outer in map(terms_of, around.above):
        is_typed = any(terms and terms[-1] in v.THINGS - v.WRAPPERS for terms in holders[1:2])
        if not holders or is_typed or not (v.WRAPPERS | v.IDS | _CODED | {"other"}).issuperset(holders[0]):
            break
        holders.insert(0, outer)
    return holders


def _inner_holder(around: Surroundings) -> Terms:
    return next(iter(_holders(around)), ())[-1:]


def _holder_kind(around: Surroundings) -> str | None:
    for terms in _holders(around)[: 1 + len(around.above) + 1]:
        if found := _phrase(_trimmed(terms), v.PHRASES):
            return None if v.MACHINES & {*terms[: found[1]]} else found[0]
        if (
            len(terms) == 1
            and v.OF_PEOPLE.get(terms[0]) == "number"
            and any(map(_person_in, map(terms_of, around.above)))
        ):
            return "number"
        if terms[-1:] == ("name",) and (_person_in(terms[:-1]) or terms[:-1] == ()):
            return "name"
    return None


def _by_person(terms: Terms, around: Surroundings) -> Meaning | None:
    named = next(filter(None, map(_person_in, _holders(around))), None)
    holder = named or ("person" if "person" in around.beside else None)
    why = "it is in a person's record" if named else "the fields beside it are a person's"
    terms = terms[:-1] if terms[-2:] == ("id", "value") else terms
    if terms[-1] in v.IDS:
        rest = terms[:-1]
        while rest and not _person_in(rest) and (rest[-1] in v.ID_QUALIFIERS | v.IDS or len(rest[-1]) == 1):
            rest = rest[:-1]
        if owner := _person_in(rest):
            return (
                Meaning("id", owner, is_sure=terms[-1] != "code")
                if terms[-2:] != (owner, "code") or owner != "account"
                else None
            )
        if terms[-1] == "uid" or (holder and not rest and terms[-1] != "code"):
            return Meaning("id", holder or "user", named is not None or not holder, why if holder else "its name")
    trimmed = _trimmed(terms)
    if found := _phrase(trimmed, v.OF_PEOPLE):
        kind, qualifiers = found[0], trimmed[: found[1]]
        if owner := _person_in(qualifiers):
            return Meaning(kind, is_sure=owner != "account") if owner != "account" or len(qualifiers) == 1 else None
        if holder and (not qualifiers or kind == "link" or v.OTHER_WORDS.issuperset(qualifiers)):
            return Meaning(kind, is_sure=named not in (None, "account"), why=why)
    if holder and terms[-1] == "amount" and v.OF_PEOPLE.get(terms[0]) == "trait":
        return Meaning("trait", is_sure=False, why=why)
    if named and terms == ("value",):
        return Meaning("id", named, False, why)
    if (terms[-1] in v.DOUBTFUL_PEOPLE and terms != ("agent",)) or terms[-1] in v.WRAPPERS or "for" in terms:
        return None
    return Meaning("login") if _person_in(terms) else None


def _by_holder(terms: Terms, around: Surroundings) -> Meaning | None:
    outer, why = _holder_kind(around), IN_A_PERSONAL_FIELD
    is_located = outer == "place" or bool(v.WHEREABOUTS & {*_inner_holder(around)})
    is_somewhere = outer == "street" or "address" in around.beside or is_located
    part = _phrase(terms, v.OF_ADDRESSES)
    is_other_thing = part and part[0] == "street" and not (v.WHEREABOUTS | v.PEOPLE).issuperset(terms[: part[1]])
    if is_somewhere and part and not is_other_thing:
        return Meaning(part[0], is_sure=outer == "street", why="it is part of an address")
    if (terms[-1] == "long" and ("point" in around.beside or is_located)) or (
        terms in (("x",), ("y",)) and (is_located or "point" in around.beside)
    ):
        return Meaning("place", why="it is part of a point")
    if terms[-1] in ("location", "position") and v.WHEREABOUTS & {*terms[:-1]}:
        return Meaning("region", is_sure=False)
    if _inner_holder(around) == ("card",) and terms[0] in ("exp", "expiry", "expiration"):
        return Meaning("number", is_sure=False, why=why)
    if not outer:
        is_device = _inner_holder(around) == ("device",) and terms[-1] in v.IDS - {"code"} and len(terms) == 1
        return Meaning("number", is_sure=False, why=why) if is_device else None
    is_generic = (
        v.GENERIC
        | _CODED
        - ({"id", "name", "label", "code"} if outer in ("text", "email", "street", "place", "phone") else set())
    ).issuperset(terms)
    is_amount = terms == ("unit",) and "money" in around.beside
    is_part = (
        outer in _WHOLES
        and not {*terms} & _NO_PARTS
        and (terms[-1] not in v.ABOUT or (outer, terms[-1]) in _PARTS_AFTER_ALL or is_amount)
    )
    if not is_generic and not is_part:
        return None
    return Meaning("name" if outer == "street" and terms[-1] == "name" else outer, is_sure=is_generic, why=why)


def _likely(terms: Terms, around: Surroundings) -> Meaning | None:
    trimmed = _trimmed(terms)
    found = _phrase(trimmed, v.LIKELY)
    if not found or v.THINGS & {*trimmed[: found[1]][-1:], *_inner_holder(around)}:
        return None
    # Far down in a record, a description is nearly always of a thing. If not, its values may still show it.
    is_nested = len(around.above) > 1 or (bool(around.above) and not any(map(_person_in, _holders(around))))
    if trimmed[-1] == "description" and is_nested:
        return None
    if found[0] == "secret" and {*terms} & {"page", "next", "sync", "continuation", "idempotency", "cursor"}:
        return None
    return Meaning(found[0], is_sure=False)
