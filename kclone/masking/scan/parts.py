"""Writes the regex for part=, for an id or a name inside a key, a path or a URL.

The regex lists what is harmless and has a group for every other word, so a word that the sample lacked is masked too.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from kclone.maskers.finders.words import is_english
from kclone.masking.scan.proposal import Proposal

_MAY_BE_INSIDE = ("id", "login", "number", "unknown", "last_name", "first_name", "email")
_SHORTEST_ID, _LONGEST_TEXT, _FEWEST_TEXTS = 4, 300, 3
_MOST_HOSTS = 3
_HOST = re.compile("^[a-z]+://[A-Za-z0-9.:-]+/")
_URL = re.compile(r"[a-z][a-z0-9+.-]*://.*|/.*", re.DOTALL)


class MaskedValues:
    """The job's masked ids and names, by their sampled values."""

    def __init__(self, items: Iterable[Proposal]) -> None:
        self._holders: dict[str, list[Proposal]] = {}
        self._harmless: set[str] = set()
        for item in items:
            field, kind = item.field, item.field.evidence.kind if item.field.evidence else ""
            texts = {str(value).lower() for value in field.values if len(str(value)) >= _SHORTEST_ID}
            if item.masks and kind in _MAY_BE_INSIDE and item.action.startswith(("permute", "fake", "hash")):
                for text in texts:
                    self._holders.setdefault(text, []).append(item)
            elif field.harmless:
                self._harmless |= texts

    def inside(self, item: Proposal) -> tuple[list[Proposal], str] | None:
        """The masked fields whose values most of this one's texts have in them, and the regex that finds those."""
        texts = _texts(item)
        holding = Counter(
            it
            for text in texts
            for it in {it for piece in _pieces(text) for it in self._holders.get(piece.lower(), ())}
        )
        near = (it for it, count in holding.most_common() if 2 * count >= len(texts) and it is not item)
        sources = sorted(near, key=lambda it: it.topic != item.topic)
        ids = {str(value).lower() for source in sources for value in source.field.values}
        return (sources, regex) if sources and (regex := _regex(item, texts, ids, self._harmless)) else None


def for_shape(group: list[Proposal]) -> str:
    """For a URL or a path, whose fixed words must stay for it to be valid. Empty for any other text."""
    item, texts = group[0], _texts(group[0])
    is_url = texts and all(map(_URL.fullmatch, texts))
    has_pattern = any(node.accepts or node.advises for it in group for node in it.field.nodes)
    return _regex(item, texts, (), ()) if is_url or item.field.has_query or has_pattern else ""


def _texts(item: Proposal) -> list[str]:
    texts = [*dict.fromkeys(item.field.texts)]
    is_compound = all(len(text) < _LONGEST_TEXT and text.count(" ") < 3 for text in texts)
    return texts if is_compound and len(item.field.texts) == sum(value != "" for value in item.field.values) else []


def _pieces(text: str) -> set[str]:
    """Each run of its words, since an id may have a dash or a dot in it."""
    words = list(re.finditer(r"[^\W_]+", text))
    runs = (text[first.start() : last.end()] for at, first in enumerate(words) for last in words[at : at + 6])
    return set(runs) - {text}


def _regex(item: Proposal, texts: list[str], ids: Collection[str], harmless: Collection[str]) -> str:
    kept, has_query = [], item.field.has_query
    hosts = {found[0] if (found := _HOST.match(text)) else None for text in texts}
    if None not in hosts and len(hosts) <= _MOST_HOSTS:  # with many, they may be people's own sites
        kept.append(_HOST.pattern)
        texts = [_HOST.sub("/", text) for text in texts]
    elif any("://" in text for text in texts):
        kept.append("^[a-z]+://")
        texts = [text.partition("://")[2] or text for text in texts]
    in_ids = {character for text in ids for character in text}
    separators = "".join(it for it in " /{}=,:;|#()&@._-" if it not in in_ids and any(it in text for text in texts))
    if not separators:
        return ""
    separators = "?" + separators
    word, ending = f"[^{separators}]+", r"\b" if has_query else f"(?:[{separators}]|$)"
    counts = Counter(token for text in texts for token in {*re.findall(word, text)} if token.lower() not in ids)
    if fixed := {token for token, count in counts.items() if _is_fixed(token, count, len(texts))}:
        kept.append(f"(?:{'|'.join(sorted(token.replace('.', '[.]') for token in fixed))}){ending}")
    if (others := counts.keys() - fixed) and all(token.isdecimal() and token in harmless for token in others):
        kept += _number_contexts(texts, others, word)
    return "|".join((*([r"\?[^#]*"] if has_query else []), *kept, f"({word})"))


def _is_fixed(token: str, count: int, texts: int) -> bool:
    """It will be printed and copied. Where there are too few texts to tell, only a plain word is."""
    if not re.fullmatch(r"[A-Za-z](?:[A-Za-z0-9._-]*[A-Za-z0-9])?", token):
        return False
    if texts >= 2 * _FEWEST_TEXTS:
        return 2 * count >= texts
    return count >= _FEWEST_TEXTS or all(map(is_english, re.split("[._-]", token)))


def _number_contexts(texts: list[str], numbers: set[str], word: str) -> list[str]:
    """For a harmless id beside the masked one, as in SCHAC/12029. Only its place at one end tells it apart."""
    lasts = [re.findall(word, text)[-1:] for text in texts]
    if all(last and last[0] in numbers for last in lasts):
        return [r"[0-9]+\W*$"]
    return (
        [r"^[0-9]+\b"]
        if all(re.match("[0-9]+", text) and re.findall(word, text)[0] in numbers for text in texts)
        else []
    )
