"""Actions that ignore the value: keep, drop, blank and redact."""

import dataclasses

from kclone.maskers.declaration import STRINGS, Mask, Masker, Option
from kclone.model.fields import Kind

EVERYTHING = frozenset(Kind)


def _constant(result: object) -> Mask:
    return lambda _: result


KEEP = Masker(
    "keep",
    "Unchanged, and marked as reviewed. On an object, everything in it that no earlier rule takes.",
    EVERYTHING,
    lambda _: lambda value: value,
    one_to_one=lambda _: True,
    example=("", "DE"),
)
HARMLESS = dataclasses.replace(
    KEEP,
    name="harmless",
    summary="Unchanged, because scan has evidence that it is harmless. That is no review, so the guard watches it.",
)
DROP = Masker(
    "drop",
    "Null. The field must be nullable; in Protobuf, it must have presence and is cleared.",
    EVERYTHING,
    lambda _: _constant(None),
    reads_value=False,
    always_changes=True,
    example=("", "ann@example.org"),
)
BLANK = Masker(
    "blank",
    "The type's empty value: empty text, bytes, list or map; zero; false; an enum's first symbol; "
    "the nil UUID. On an object, each field in it.",
    EVERYTHING,
    lambda setting: _constant(setting.type.empty),
    fixed_shape=True,
    reads_value=False,
    gives_empty=True,
    example=("", 52000),
)
REDACT = Masker(
    "redact",
    "Fixed text.",
    STRINGS,
    lambda setting: _constant(setting.options["with"]),
    (Option("with", "the text", "***"),),
    fixed_shape=True,
    reads_value=False,
    example=("", "ann@example.org"),
)
