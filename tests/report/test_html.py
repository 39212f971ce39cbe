"""The auditor's page, in a real browser."""

import os
import re
import shutil
import subprocess

import pytest

from kclone.app.verify import load_report
from kclone.report.html import to_html
from tests.conftest import lacking
from tests.support.wire import frame, json_object, to_json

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
