"""The auditor's page, in a real browser."""

import hashlib
import html
import os
import re
import shutil
import subprocess

import pytest

from kclone.app.verify import load_report
from kclone.report.html import to_html
from tests.conftest import lacking
from tests.safety.jobs import json_topic
from tests.support.wire import frame, json_object, to_json
from tests.support.world import replacing

MARKUP = "<img src=x onerror=document.title='pwned'><script>document.title='pwned'</script>"


@pytest.fixture
def browse(tmp_path):
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not browser:
        lacking("this test needs Chromium on PATH")
    quiet = ("--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run")
    command = [
        browser,
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        *quiet,
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", *["--no-sandbox"] * (os.geteuid() == 0)]
    return lambda page: (
        subprocess.run([*command, "--dump-dom", page.as_uri()], capture_output=True, text=True, timeout=120).stdout
    )


def test_the_page_gives_the_verdict_first_and_keeps_markup_as_text(world, browse):
    schema_id = world.source.register(
        f"{world.topic}-value", json_object(email="string", id="integer", **{MARKUP: "string"}), "JSON"
    )
    value = {"email": "ann@example.org", "id": 1, MARKUP: "ann@example.org"}
    world.source.produce(world.topic, [frame(schema_id, to_json(value)), b"bad"])
    page, saved = world.folder / "run.html", world.folder / "run.json"
    assert (
        world.run("email hash; id keep", "--verify", "--on-leak", "keep", "--report", page, "--report", saved).code == 3
    )
    assert "ann@example.org" not in page.read_text()

    # Kafka allows no markup in a topic's name, but a report is a file that anyone may have edited.
    saved.write_text(saved.read_text().replace(world.topic, MARKUP))
    page.write_text(to_html(load_report(saved)))
    document = browse(page)
    assert "<title>kclone: Verification failed</title>" in document
    assert re.search(r"<body><header class=\"bad\">\s*<h1>Verification failed</h1>", document)
    assert f"<summary><b>{MARKUP.replace('<', '&lt;').replace('>', '&gt;')}</b>" in document
    assert not re.search(r"<(img|script|link|iframe|a)\b", document)
    assert re.findall(r'<div class="(\w+)" style="flex: (\d)"', document) == [
        ("masked", "1"),
        ("unreviewed", "1"),
        ("kept", "1"),
    ]
    assert "1 rejected" in document
    assert "holds an original of" in document


def first_screen(page):
    """As text, up to what is folded away."""
    body = page.read_text().partition("</style>")[2].partition("<details>")[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def change_events(world, **more):
    rows = ({"email": f"person{n}@example.org", "plan": "basic"} | more for n in range(30))
    return json_topic(world, "users", ({"before": row, "after": row, "op": "u"} for row in rows))


@pytest.mark.in_memory
def test_the_first_screen_says_what_was_checked_and_what_has_changed(world):
    world.accepted, page, topic = [], world.folder / "run.html", change_events(world)
    assert world.run("{before,after}.email hash", "--report", page, "--authorised-by", "<CHG-7>").code == 0
    shown = first_screen(page)
    assert shown.startswith("Copied whole; every record guarded 30 records copied")
    assert "30 of 30 copied records were compared with the source before they were written" in shown
    assert "Authorised by <CHG-7>" in shown
    assert f"{hashlib.sha256((world.folder / 'rules.txt').read_bytes()).hexdigest()} {world.folder}/rules.txt" in shown
    assert f"What was done {topic} {{before,after}}.email hash Changes This report replaces no earlier one." in shown
    secret_id = re.search(r"Id (\w+)", shown)[1]

    assert world.run("{before,after}.email hash", "--report", page, *replacing(world)).code == 0
    assert "nothing has changed" in first_screen(page)
    assert f"Id {secret_id}" in first_screen(page)

    change_events(world, phone="+1 415 555 0100")
    world.environment["KCLONE_SECRET"] = "quite another long secret"
    flags = "--report", page, "--accept", "field-looks-personal", *replacing(world)
    assert world.run("{before,after}.email redact", *flags).code == 0
    shown = first_screen(page)
    assert shown.startswith("Copied whole, with 1 accepted risk")
    assert f"Id {secret_id}" not in shown
    for change in (
        "Accepted risk:",
        "The rules have changed.",
        "The secret has changed",
        f"{topic}:after.email was hash, and is now redact.",
        f"{topic}:after.phone is new: no rule.",
    ):
        assert change in shown


def test_an_incremental_night_says_that_it_is_one(world):
    page, said = world.folder / "run.html", []
    for _ in range(2):
        change_events(world)
        assert world.run("{before,after}.email hash", "--report", page, "--incremental").code == 0
        said.append("This is an incremental run" in first_screen(page))
    assert said == [False, True]
    assert "What earlier runs copied was not searched for this run's originals" in first_screen(page)
