"""The docs' examples work, and their lists are complete."""

import json
import os
import re
import runpy
import subprocess
import tomllib
from pathlib import Path

import pytest

from kclone import Job
from kclone.config.endpoint import endpoint_of
from kclone.config.job import FLAGS, flag_name
from kclone.errors import Reason
from kclone.masking.rules.parse import parse_rules
from kclone.model.codes import Code
from tests.support.masking import SECRET
from tests.support.world import KCLONE
from tests.testbed.certificates import STORE_PASSWORD, write_certificates

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text() for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
TEXT = "\n".join(PAGES.values())


def addresses(world):
    return {
        **{"KCLONE_SOURCE": world.source.address, "KCLONE_SOURCE_REGISTRY": world.source.registry},
        **{"KCLONE_TARGET": world.target.address, "KCLONE_TARGET_REGISTRY": world.target.registry},
    }


def examples(language, text=TEXT):
    found = re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert found
    return found


def test_rules():
    assert all(parse_rules(text, "docs") for text in examples("rules"))


def test_properties(tmp_path, monkeypatch):
    write_certificates(tmp_path)
    (tmp_path / "truststore.password").write_text(STORE_PASSWORD)
    for name in ("SOURCE_PASSWORD", "REGISTRY_PASSWORD"):
        monkeypatch.setenv(name, "password")
    for text in examples("properties"):
        (tmp_path / "client.properties").write_text(text)
        found = endpoint_of(Job(topic="t", source_config=tmp_path / "client.properties"), "source")
        assert (found.ignored, "ssl.ca.pem" in found.kafka) == ((), "\nssl." in text)


def test_the_readmes_commands(world):
    world.users()
    world.environment |= addresses(world)
    commands = re.findall(
        r"^kclone (\w+ --[^#>\n]*)", PAGES[ROOT / "README.md"].partition("## Limits")[0], re.MULTILINE
    )
    assert len(commands) == 3
    for command in commands:
        result = world.command(
            *command.replace("users", world.topic).replace("rules.txt", str(world.folder / "r")).split()
        )
        assert result.code == 0, result.out
        if command.startswith("scan"):
            (world.folder / "r").write_text(result.out)
    assert "example.org" not in str(world.target.avro(world.topic))


def test_the_first_clone_and_the_recipes(world):
    steps = examples("sh", PAGES[ROOT / "docs/first-clone.md"])[1:]
    recipes = PAGES[ROOT / "docs/recipes.md"]
    for number, rules in enumerate(examples("rules", recipes)):
        (world.folder / f"{number}.txt").write_text(rules)
        # Before the job file. A recipe has only the rules that it is about.
        rest = "--accept field-looks-personal --accept topic-unmasked --accept value-elsewhere"
        steps.insert(3, f"kclone preflight --rules {number}.txt --if-exists append {rest}\n")
    steps += [*examples("sh", PAGES[ROOT / "docs/choosing.md"]), *examples("sh", recipes)]
    script = "".join([f"python {ROOT}/docker/seed.py\n", *steps])
    more = {"PATH": f"{KCLONE.parent}:{os.defpath}", "KCLONE_PREFIX": world.topic, "XDG_STATE_HOME": str(world.folder)}
    more["KCLONE_CONFIRM_TARGET"] = world.target.cluster_id
    result = subprocess.run(
        ["bash", "-ec", script], env=addresses(world) | more, cwd=world.folder, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("Whole: 1,500 records copied") == 3
    assert len(re.findall(r"Whole: [0-9]+ records copied", result.stdout)) == 1  # the subset has no thousands
    assert "Whole: 1,494 records copied" in result.stdout
    assert "Copied whole; every record guarded" in (world.folder / "run.html").read_text()


def test_the_fixtures_for_developers(world):
    world.users(topic=f"{world.topic}users")
    assert world.export("email hash").code == 0
    page = PAGES[ROOT / "docs/developers.md"]
    tests = f"""
import types
from confluent_kafka.admin import AdminClient

@pytest.fixture
def kafka():
    return types.SimpleNamespace(bootstrap_servers="{world.target.address}", registry_url="{world.target.registry}")

def test_both(users, prefix, kafka):
    assert sorted(user["id"] for user in users) == [0, 1, 2]
    admin = AdminClient({{"bootstrap.servers": kafka.bootstrap_servers}})
    assert prefix + "{world.topic}users" in admin.list_topics().topics
"""
    (world.folder / "test_recipe.py").write_text(examples("python", page)[0] + tests)
    script = examples("sh", page)[0].replace("users", "'*users'") + "pytest -q -p no:cacheprovider test_recipe.py"
    environment = {"PATH": f"{KCLONE.parent}:{os.defpath}"}
    result = subprocess.run(["bash", "-ec", script], env=environment, cwd=world.folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert json.loads(result.stdout.splitlines()[0]).keys() == json.loads(examples("json", page)[0]).keys()


def test_the_nightly_job_from_python(world, monkeypatch):
    monkeypatch.chdir(world.folder)
    monkeypatch.setenv("XDG_STATE_HOME", str(world.folder))
    world.users(topic=f"{world.topic}customers", cleanup_policy="compact")
    world.users(topic=f"{world.topic}orders.eu")
    for name, side in (("prod", world.source), ("test", world.target)):
        Path(f"{name}.properties").write_text(f"bootstrap.servers={side.address}\nschema.registry.url={side.registry}")
    Path("kclone.secret").write_bytes(SECRET)
    Path("rules.txt").write_text("*:email hash\n*:@key keep\n*:id keep")
    job = re.sub(r"(?=customers|orders)", world.topic, examples("toml", PAGES[ROOT / "docs/nightly.md"])[0])
    Path("nightly.toml").write_text(job.replace("MkU3OEVBNTcwNTJENDM2Qk", world.target.cluster_id))
    scope = {}
    exec(next(text for text in examples("python") if "from_file" in text), scope)
    assert [topic.copied for topic in scope["report"].topics] == [3, 3]
    assert "Copied whole; every record guarded" in Path("run.html").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", PAGES[page]):
        headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.MULTILINE)
        assert not anchor or anchor in [re.sub("[',]", "", it.lower()).replace(" ", "-") for it in headings]


def test_the_files_that_the_architecture_names_exist():
    named = re.findall(r"`([a-z_/]+(?:\.py|/))`", PAGES[ROOT / "docs/architecture.md"])
    assert len(named) > 50
    assert [name for name in named if not any(ROOT.glob(name)) and not any(ROOT.glob(f"kclone/**/{name}"))] == []


def test_the_generated_references_are_current():
    assert [
        path.name for path, text in runpy.run_path(ROOT / "docs/generate.py")["pages"]().items() if PAGES[path] != text
    ] == []


def test_every_code_and_flag_is_documented():
    listed = set(re.findall(r"^\| `([a-z-]+)`", PAGES[ROOT / "docs/troubleshooting.md"], re.MULTILINE))
    assert {item.code for item in (*Code, *Reason)} - listed == set()
    assert set(map(flag_name, FLAGS)) - set(re.findall(r"--[a-z-]+", PAGES[ROOT / "docs/flags.md"])) == set()


def test_every_code_is_used():
    source = "".join(path.read_text() for path in ROOT.glob("kclone/**/*.py"))
    assert [item.code for item in Code if f"Code.{item.name}" not in source] == []


@pytest.mark.slow
def test_the_plugin(tmp_path):
    page = PAGES[ROOT / "docs/python.md"]
    (tmp_path / "initial.py").write_text(examples("python", page)[1])
    (tmp_path / "initial-1.dist-info").mkdir()
    (tmp_path / "initial-1.dist-info/METADATA").write_text("Name: initial\nVersion: 1\n")
    points = tomllib.loads(examples("toml", page)[0])["project"]["entry-points"]["kclone.maskers"]
    (tmp_path / "initial-1.dist-info/entry_points.txt").write_text(f"[kclone.maskers]\ninitial = {points['initial']}")
    (tmp_path / "rules.txt").write_text("customers:name initial letters=2")
    command, environment = [KCLONE, "demo", "--rules", tmp_path / "rules.txt"], {"PYTHONPATH": str(tmp_path)}
    assert re.search(r"Ann Archer +An[0-9a-f]{8}", subprocess.check_output(command, env=environment, text=True))
