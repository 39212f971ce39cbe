"""The kernel finishes only the texts in which Python's detectors and finders would find nothing of their own."""

import random

import pytest

from kclone.maskers.finders import loose_names, people
from kclone.maskers.finders.words import name_lists
from tests.masking.kernel.test_engines import engines_for
from tests.support import wire

pytestmark = pytest.mark.usefixtures("kernel")
ORDINARY = "please leave the parcel at back door and ring twice it is for my order after six don't neighbour's".split()  # noqa: SIM905
CUES = """street st rd avenue rue place plaza via c/ box po weg markt offering born dob b. d.o.b
birthday passport id card tax no nr number licence call text phone tel
ssn social security name customer dot at ip since dl pan tin sin fax""".split()  # noqa: SIM905
NUMBERS = ("7", "12", "221", "1985", "2024", "94107", "123456", "123456789", "0412345678", "4155550100", "1" * 12)
NUMBERS += ("6pm", "10am", "2nd", "21st", "12a", "4b")
GAPS = (*[" "] * 12, ", ", ". ", ". ", "! ", "-", " - ", " (", "/", " #", ".", "", ": ", "'")


def draw_text(draw, words):
    pools = [ORDINARY] * 5 + [CUES, NUMBERS, NUMBERS, *words]
    chosen = [draw.choice(draw.choice(pools)) for _ in range(draw.randint(1, 6))]
    text = "".join(draw.choice(GAPS) + (word.title() if draw.random() < 0.1 else word) for word in chosen).lstrip()
    return text[:1].upper() + text[1:] if draw.random() < 0.5 else text


def test_they_agree_on_texts_near_what_the_finders_match(engine_seed):
    lists = name_lists()
    words = lists.also_english, lists.common, people._CUES | people._TITLES | people.PARTICLES, loose_names._STRONG_CUES
    draw, words = random.Random(engine_seed), [sorted(it) for it in words]
    engines = engines_for("PLAIN", "note scrub find=all; name redact; id permute")
    values = [
        {"note": draw_text(draw, words), "name": draw_text(draw, words), "id": int(draw.choice(NUMBERS[:10]))}
        for _ in range(600)
    ]
    engines([(None, wire.to_json(value), None) for value in values])
    assert engines.kernel.by_kernel > 100


def test_they_agree_on_texts_in_other_languages(engine_seed):
    lists, draw = name_lists(), random.Random(engine_seed)
    names = [draw.choice(sorted(filter(str.isascii, it))) for it in (lists.first, lists.last) for _ in range(20)]
    unknown = ["klingeln", "nicht", "laisser", "colis", "voisine", "dejar", "paquete", "obiang", "zyxwv"]
    words = [sorted(loose_names.FOREIGN)] * 4 + [unknown] * 4 + [names, sorted(loose_names._STRONG_CUES)]
    engines = engines_for("PLAIN", "note scrub find=all")
    engines([(None, wire.to_json({"note": draw_text(draw, words)}), None) for _ in range(600)])
    before = engines.kernel.by_kernel
    engines([(None, wire.to_json({"note": note}), None) for note in ("Laisser le colis", "Ask obiang for it")])
    assert engines.kernel.by_kernel == before + 1


def test_the_kernel_removes_what_other_rules_mask():
    engines = engines_for("PLAIN", "note scrub find=all; name redact; id redact")
    value = {"note": "Leave it with amber after 6, for order 77123", "name": "Amber Stone", "id": "77123"}
    ((_, masked, _),) = engines([(None, wire.to_json(value), None)])
    assert b"Leave it with *** after 6, for order ***" in masked
    assert engines.kernel.by_kernel == 1
