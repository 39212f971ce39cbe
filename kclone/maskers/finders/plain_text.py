"""What shows that no finder can match a text. The kernel masks such texts without calling Python.

A text is plain if it is printable ASCII, `SUSPECT` finds nothing in it, and each of its words is plain. If one of them
shows that the text is not English, the others may also be unknown words.
`tests/masking/kernel/test_scrub.py` holds this and the finders together.
"""

import re

from kclone.maskers.finders import addresses, identity, loose_names, people
from kclone.maskers.finders.words import name_lists

_NUMBER_CUES = "|".join((identity.CUES, addresses.CUES))
SUSPECT = re.sub(
    r"[^\x00-\x7f]",
    r"\\x00",  # the kernel's regexes are of ASCII
    "|".join(
        (
            r"""[a-zA-Z"][=:]|[_*]""",  # a key before a name, or the sign for "born"
            r"[^ ][A-Z]|[^. ] +[A-Z]|\b[a-z]\. +[A-Z]",  # a capital that starts no sentence
            r"[a-zA-Z][0-9]|[0-9].+[0-9][a-zA-Z]|[0-9][a-zA-Z].*[0-9]",  # a code, and no 6pm
            r"[0-9][^a-z0-9]{1,3}[0-9]|[0-9]{13}|\b0[0-9]{8}",  # groups of digits, or a long number
            r"\b(?:19[0-9]{2}|200[0-9])\b",
            f"(?i:(?:{_NUMBER_CUES}).*[0-9]|[0-9].*(?:{_NUMBER_CUES}))",
        )
    ),
)
_IS_PLAIN, _IS_COMMON, _IS_UNKNOWN, _IS_FOREIGN = 1, 2, 4, 8  # as `scrub.rs` has them


def word_flags(written: str) -> int:
    """For a run of letters, hyphens and apostrophes."""
    names_nobody = people.names_nobody(written)
    holds = {
        _IS_PLAIN: names_nobody and loose_names.are_ordinary(written),
        _IS_COMMON: written in name_lists().common,
        _IS_UNKNOWN: names_nobody and loose_names.is_a_name_only_in_english(written),
        _IS_FOREIGN: written.lower() in loose_names.FOREIGN,
    }
    return sum(flag for flag, is_so in holds.items() if is_so)
