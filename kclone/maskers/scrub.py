"""scrub: free text with what is personal in it replaced."""

import re
from collections.abc import Callable

from kclone.lazy_regex import lazy_regex
from kclone.maskers.declaration import STRINGS, Mask, Masker, Option, Setting, choice
from kclone.maskers.detectors import DETECTORS, UNSPACED, detected_spans, folded

Spans = list[tuple[int, int]]
_MORE = ("name", "birth", "id", "address", "masked")
_DIGIT, _UNSPACED = re.compile("[0-9]"), lazy_regex(f"[{UNSPACED}]")


def _kinds(text: str) -> str:
    return ",".join(choice([*DETECTORS, *_MORE, "all"])(kind.strip()) for kind in text.split(","))


def kinds_of(find: str) -> frozenset[str]:
    return frozenset((*DETECTORS, *_MORE) if "all" in find.split(",") else find.split(","))


def _scrub(setting: Setting) -> Mask:
    replacement, kinds = setting.options["with"], kinds_of(setting.options["find"])
    more = _finder(kinds, setting) if kinds - DETECTORS.keys() else None

    def scrub(text: str) -> str:
        parts: list[str] = []
        done, spans = 0, detected_spans(text, kinds)
        for start, end in sorted((*spans, *more(text, spans))) if more else spans:
            if start >= done:
                parts += (text[done:start], replacement)
            done = max(done, end)
        return "".join(parts) + text[done:]

    return scrub


def _without_emails(text: str, detected: Spans) -> str:
    """Of the same length. An address has no words: its "fr" is not the title before a name."""
    pieces, done = list[str](), 0
    for start, end in detected:
        if start >= done and "@" in text[start:end]:
            pieces += text[done:start], "|" * (end - start)
            done = end
    return "".join(pieces) + text[done:]


def _finder(kinds: frozenset[str], setting: Setting) -> Callable[[str, Spans], Spans]:
    from kclone.maskers.finders import addresses, identity, people, repeats  # their patterns are slow to compile
    from kclone.maskers.finders.loose_names import loose_name_spans
    from kclone.maskers.finders.scripts import spans_in_other_scripts

    by_kind = {"birth": identity.birth_spans, "id": identity.id_spans, "address": addresses.address_spans}
    of_numbers = [finder for kind, finder in by_kind.items() if kind in kinds]

    def find(original: str, detected: Spans) -> Spans:
        text = _UNSPACED.sub("|", folded(original))
        spans = [span for finder in of_numbers for span in finder(text)] if _DIGIT.search(text) else []
        spans += repeats.repeat_spans(original, setting.record.masked()) if "masked" in kinds and text else ()
        if "name" in kinds:
            text = _without_emails(text, detected)
            names = people.name_spans(text, bool(detected or spans))
            spans += *names, *loose_name_spans(text, names), *spans_in_other_scripts(original)
        return spans

    return find


_FIND = (
    "all, or some of these with commas between them: email, phone, card, ssn, ip, iban, name, birth (dates), "
    "id (government ids), address (streets), masked (what other rules mask in the same record)"
)
SCRUB = Masker(
    "scrub",
    "Free text with each email, phone number, card number, SSN, IP address and IBAN replaced. With find=all it also "
    "takes most names, birth dates, government ids and street addresses.",
    STRINGS,
    _scrub,
    (Option("with", "the text put in each place", "***"), Option("find", _FIND, ",".join(DETECTORS), _kinds)),
    free_text=True,
    example=("find=all", "Call Ann Archer on +1 415 555 0100 after six"),
)
