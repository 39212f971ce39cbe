import pytest

from kclone.maskers.detectors import DETECTORS, detected_spans

FOUND = {
    "email": ["ann@example.org", "o'neil+tag@mail.example.co.uk", "zoë@exämple.de"],
    "phone": ["+44 20 7946 0958", "+14155550132", "(415) 555-0132", "415-555-0132", "020 7946 0958", "06 12 34 56 78"],
    "card": ["4111111111111111", "4111 1111 1111 1111", "3782-822463-10005"],
    "ssn": ["536-90-4399"],
    "ip": ["192.0.2.17", "2001:db8::8a2e:370:7334"],
    "iban": ["DE89370400440532013000", "GB82 WEST 1234 5698 7654 32"],
}
HARMLESS = [
    *("1735689600", "1735689600000", "4155550132", "ORD-2024-000123", "100234", "2024-01-15", "15.01.2024"),
    *("01/15/2024", "2024-01-15T10:30:00+01:00", "2024-01-15 10:30:00", "10:30:00", "0.123456789012", "1.2.3"),
    *("4111111111111112", "DE00370400440532013000", "3f2a8c1e-5b7d-4e9f-a6c0-1d2e3f4a5b6c", "@ann", "std::vector"),
]


@pytest.mark.parametrize(("name", "text"), [(name, text) for name, texts in FOUND.items() for text in texts])
def test_found_whole_and_inside_text(name, text):
    assert DETECTORS[name].is_whole(text)
    assert not DETECTORS[name].is_whole(f"see {text}")
    covered = {at for start, end in detected_spans(f"see {text}, thanks") for at in range(start, end)}
    assert covered == set(range(4, 4 + len(text)))


@pytest.mark.parametrize(("text", "span"), [("x='ann@example.org'", (3, 18)), ("?e=ann%2Bx%40example.org&a", (3, 24))])
def test_an_email_in_quotes_or_in_a_url(text, span):
    assert detected_spans(text) == [span]


@pytest.mark.parametrize("text", HARMLESS)
def test_timestamps_order_numbers_and_dates_are_left(text):
    assert [name for name, detector in DETECTORS.items() if detector.is_whole(text)] == []
    assert detected_spans(f"at {text} today") == []


@pytest.mark.parametrize(
    "unit", ["a", "a@", "a.", "1", "1 ", "1.", "1:", "+1", "DE89 ", "a@a-", "a'", "a''", "a%2B", "a%40"]
)
def test_a_megabyte_of_near_misses_ends(unit):
    text = unit * (1_000_000 // len(unit)) + " ann@example.org"
    assert detected_spans(text)[-1][1] == len(text)
