"""What a field's name says of the ids in it."""

import re
from typing import NamedTuple

from kclone.masking.checks.debezium import BOTH_ROWS, ROWS
from kclone.masking.pii.words import words_of

ID_WORDS = ("id", "ids", "uid", "uuid", "key", "no", "number", "ref")
_WRAPPERS = ("@key", "@json", "@header", "payload", *ROWS, BOTH_ROWS)
_SAYS_NOTHING = re.compile(r".{1,2}|[0-9]+|events?|topic|cdc|raw|stream|changelog|created|updated|avro|json|proto")


class IdName(NamedTuple):
    entity: str  # "customer" for `customer_id`, `customer.id` and the `id` of `customers`
    word: str  # such as "id" or "number"
    is_own: bool  # it is the topic's own id

    def refers_like(self, other: "IdName") -> bool:
        """For fields of two topics. Two own ids say nothing, since their topics may only end alike."""
        if self.entity != other.entity or (self.is_own and other.is_own):
            return False
        return self.word == other.word or any(name.is_own and name.word == "key" for name in (self, other))


def id_name(topic: str, path: str) -> IdName | None:
    """None if it is not named like an id."""
    names = [name for name in path.split(".") if name not in _WRAPPERS]
    *stem, last = [word for name in names[-2:] for word in words_of(name)] or ["key" if path == "@key" else ""]
    if last not in ID_WORDS:
        return None
    owner = stem or [word for word in words_of(topic) if not _SAYS_NOTHING.fullmatch(word)] or [topic]
    return IdName(word_stem(owner[-1]), last.removesuffix("s"), not stem)


def word_stem(noun: str) -> str:
    """The same for its singular and its plural."""
    return re.sub(r"(ies|y|(?<=[sxh])es|(?<!s)s)$", "", noun)
