"""permute: a keyed one-to-one map of ids that keeps their shape, and fits whatever type held them."""

import functools
import re
from collections.abc import Callable
from decimal import Decimal

from kclone.maskers.declaration import Mask, Masker, Option, Options, Setting, Unfit, choice
from kclone.maskers.ff1 import permutation
from kclone.maskers.shapes import BY_CLASS, LOWER_HEX, MIXED_HEX, UPPER_HEX, text_permuter, texts_of_shape, walk
from kclone.model.fields import Kind, Node

_DIGITS = re.compile(r"([+-]?0*+)([0-9]{0,1000})")
_ONLY_DIGITS = re.compile(r"[+-]?[0-9]*").fullmatch
_HAS_LOWER_HEX, _HAS_UPPER_HEX = re.compile("[a-f]").search, re.compile("[A-F]").search
# The first magnitude past each type: int, uint32, JavaScript's integers, long, uint64. No id crosses one,
# so the result does not depend on the type that it is stored in.
_TYPE_EDGES = {False: (2**31, 2**32, 2**53, 2**63, 2**64), True: (2**31 + 1, 2**53, 2**63 + 1)}
SMALL_TYPES = ((-128, 127), (-32768, 32767))  # Connect's int8 and int16


def narrow_range(options: Options, node: Node) -> tuple[int, int] | None:
    """The range that no id may enter or leave. It is not among the edges, which would change pseudonyms in use."""
    if node.bounds in SMALL_TYPES:
        return node.bounds
    return SMALL_TYPES[1] if options["within"] == "int16" else None


def possible_results(value: object) -> int:
    """About how many values permute could give for this one."""
    text = str(value)[:100].encode(errors="replace").decode()
    return int(10 ** len(text.lstrip("+-0"))) if _ONLY_DIGITS(text) else texts_of_shape(text)


def _integer_permuter(key: bytes, narrow: tuple[int, int] | None) -> Callable[[int], int]:
    @functools.cache
    def of_range(negative: bool, low: int, high: int) -> Callable[[int], int]:
        return permutation(key, f"{'-' if negative else ''}{low}".encode(), high - low)

    def permute(number: int) -> int:
        if number == 0:  # Protobuf cannot tell zero from absent, so no other id may become it
            return 0
        negative, magnitude = number < 0, abs(number)
        low = 10 ** (len(str(magnitude)) - 1)
        high = low * 10
        for edge in _TYPE_EDGES[negative]:
            low, high = (max(low, edge), high) if edge <= magnitude else (low, min(high, edge))
        result: int = low + of_range(negative, low, high)(magnitude - low)
        return -result if negative else result

    if not narrow:
        return permute
    least, most = narrow

    def permute_on_its_side(number: int) -> int:
        result = permute(number)
        while (least <= result <= most) != (least <= number <= most):
            result = permute(result)
        return result

    return permute_on_its_side


def _permute(setting: Setting) -> Mask:
    key, is_hex = setting.keyed("permute")(b""), setting.options["alphabet"] == "hex"
    of_integer, of_shape = _integer_permuter(key, narrow_range(setting.options, setting.type)), text_permuter(key)

    def of_digits(text: str) -> str:
        if not (match := _DIGITS.fullmatch(text)):
            raise Unfit("the number has over 1,000 digits; hash takes any length")
        padding, digits = match.groups()
        sign = -1 if text.startswith("-") else 1
        return padding + str(abs(of_integer(sign * int(digits)))) if digits else text

    def of_hex(text: str) -> str:
        """Only its letters show a text's case, so one that has some must keep some."""
        if bool(_HAS_LOWER_HEX(text)) == bool(_HAS_UPPER_HEX(text)):
            return of_shape(text, MIXED_HEX)
        alphabets, has_letter = (LOWER_HEX, _HAS_LOWER_HEX) if _HAS_LOWER_HEX(text) else (UPPER_HEX, _HAS_UPPER_HEX)
        return walk(lambda step: of_shape(step, alphabets), text, has_letter)

    def of_text(text: str) -> str:
        if _ONLY_DIGITS(text):
            return of_digits(text)
        return of_hex(text) if is_hex else of_shape(text, BY_CLASS)

    def of_decimal(number: Decimal) -> Decimal:
        _, digits, exponent = number.as_tuple()
        if not isinstance(exponent, int) or max(len(digits), abs(exponent)) > 100 or number != int(number):
            raise Unfit("the decimal is not a whole number of up to 100 digits; noise and round take any")
        scale = max(0, -exponent)
        return Decimal(f"{of_integer(int(number)) * 10**scale}e{-scale}")

    by_kind: dict[Kind, Mask] = {Kind.STRING: of_text, Kind.DECIMAL: of_decimal}
    return by_kind.get(setting.type.kind, of_integer)


PERMUTE = Masker(
    "permute",
    "A keyed one-to-one map (FF1) that keeps the shape. Text keeps its length and punctuation, and each character "
    "its case and script. A number keeps its sign, digit count and leading zeros, fits its type, and gives the same "
    "result as int, long, whole decimal or digit string; 0 stays 0. Short ids can be guessed.",
    frozenset({Kind.INTEGER, Kind.STRING, Kind.DECIMAL}),
    _permute,
    (
        Option("alphabet", "hex: hex digits stay hex digits, as in a UUID", None, choice(["hex"])),
        Option(
            "within", "int16 or int32: the result that a column of that width gets", None, choice(["int16", "int32"])
        ),
    ),
    one_to_one=lambda _: True,
    lifelike=True,
    may_return_original=True,
    keeps_digit_count=True,
    example=("", "ALFKI-0042"),
)
