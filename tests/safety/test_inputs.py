"""Flags that would be ignored, huge lists, and the locale of cron."""

import os
import subprocess
import sys

import pytest

from kclone.config.choice_flags import choices_hash, parse_erasure, parse_link, read_erasure_list
from tests.support.world import KCLONE, kclone


@pytest.mark.parametrize(
    "arguments",
    [
        "try --topic t --where t:a=1",
        "try --topic t --report x.json",
        "pseudonym t:a 1 --verify",
        "scan --topic t --target localhost:1",
        "preflight --topic t --metrics x.prom",
        "export --topic t --tombstone-missing",
        "restore folder --source localhost:1",
        "verify run.json --on-leak remove",
    ],
)
def test_a_typed_flag_that_the_command_does_not_use(arguments):
    result = kclone(*arguments.split())
    assert result.code == 2
    assert "does not use --" in result.err


def test_a_variable_and_a_job_file_may_serve_every_command(tmp_path):
    (tmp_path / "rules.txt").write_text("t:a redact")
    (job := tmp_path / "job.toml").write_text('rules = "rules.txt"\nreport = ["x.json"]\ntopic = ["t"]')
    result = kclone("try", "--job", job, environment={"KCLONE_TARGET": "localhost:1"}, stdin=b'{"a": "x"}')
    assert (result.code, result.json) == (0, {"a": "***"})


def test_output_is_utf_8_in_any_locale(tmp_path):
    (rules := tmp_path / "rules.txt").write_text("t:a redact")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [KCLONE, "try", "--topic", "t", "--rules", rules]
    result = subprocess.run(command, input='{"a":"x","b":"größer €"}'.encode(), env=ascii_only, capture_output=True)
    assert result.stdout.decode() == '{"a":"***","b":"größer €"}\n'


def test_a_list_of_sixty_mib_takes_under_500_mb(double_world):
    world, file = double_world, double_world.folder / "erased.txt"
    world.source.produce(world.topic, [b'{"id": "%030dx"}' % n for n in (1, 10**7)])
    with file.open("w") as out:
        out.writelines(f"{n:030}x\n" for n in range((60 << 20) // 32))
    flags = world.flags(None, "--no-masking", "--exclude-entities", f"*:id={file}")
    # A child's peak counts the memory of the process that started it, so a small one does.
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL, check=True); "
    command = [sys.executable, "-c", measure + "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)", KCLONE, "run", *flags]
    peak_kib = int(subprocess.run(command, env=os.environ | world.environment, capture_output=True, check=True).stdout)
    assert peak_kib < 500_000
    assert len(world.target.read(world.topic)) == 1


def test_the_hash_of_the_choices_is_the_one_that_released_positions_hold(tmp_path):
    (file := tmp_path / "list").write_text('b,2\n\na b,1\nä\'"x",3\na,10\n', "utf-8")
    end, _ = parse_erasure(f"t:x,y={file}")
    found = choices_hash([parse_link("c:p=t:x")], ["t:a=1"], [read_erasure_list(end, file)] * 2)
    assert found == "7671949b3ceda5f9d85be2a437852ed12d46de7df0f5ca5d9cdb3487358fe661"
