"""A detector is skipped when a text's outline rules it out. That must never change what is found."""

import random

from kclone.maskers import detectors

PIECES = (
    *"+ ( ) - . / : :: @ %40 0 00 1 12 415 555 0123 4111 1111 é ０ \u2011".split(),  # noqa: SIM905
    *(" ", "tel ", "ssn ", "ann", "example.org", "fe80", "10.0.0.1", "+49 30 123456", "536-22-1234", "030 1234567"),
    *("DE89 3704 0044 0532 0130 00", "4111111111111111", "4222222222222", "+290 22123", "5550123"),
    *("SSN", "536221234", "DE89370400440532013000", "tel"),
)


def test_skipping_changes_nothing(monkeypatch):
    draw = random.Random(1)
    texts = ["".join(draw.choices(PIECES, k=draw.randint(1, 7))) for _ in range(10_000)]
    found = [detectors.detected_spans(text) for text in texts]
    assert {kind for text in texts for kind, _, _ in detectors.detections(text)} == set(detectors.DETECTORS)
    monkeypatch.setattr(detectors, "_detectors_for", lambda _: detectors._IN_TEXT)
    assert found == [detectors.detected_spans(text) for text in texts]
