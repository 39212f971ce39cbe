"""`kclone mask`."""

import io
import json
import random
import subprocess

import pytest

from kclone.io.chunks import whole_rows
from tests.support.masking import SECRET, pseudonym
from tests.support.world import KCLONE, kclone

ENVIRONMENT = {"KCLONE_SECRET": SECRET.decode()}
CSV = "--input-format", "csv"
RULES = "email hash; note keep; id keep"
TABLE = 'id,email,note\n1,ann@example.org,"two\nlines, ""quoted"""\n2,,""\n3,"",é\n'
MASKED = TABLE.replace("ann@example.org", pseudonym("ann@example.org")).replace('3,""', f"3,{pseudonym('')}")


@pytest.fixture
def mask(tmp_path):
    def run(rules, text, *more):
        (tmp_path / "rules.txt").write_text("".join(f"t:{rule.strip()}\n" for rule in rules.split(";")))
        flags = "--rules", tmp_path / "rules.txt", "--topic", "t", *more
        return kclone("mask", *flags, environment=ENVIRONMENT, stdin=text if isinstance(text, bytes) else text.encode())

    return run


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "saved",
    [
        TABLE,
        "\ufeff" + TABLE,
        TABLE.replace("note\n", "note\r\n").replace('""\n', '""\r\n'),
        "\n" + TABLE.replace("\n2,", "\n\n,,\n  \n2,") + "\n\n",
        TABLE.rstrip("\n"),
        TABLE.replace("id,email", '"id","email"'),
    ],
)
def test_csv_as_people_save_it_and_null_beside_empty_text(mask, saved):
    result = mask(RULES, saved, *CSV)
    skipped = "Skipped 1 row with nothing in any cell.\n" if "\n,,\n" in saved else ""
    assert (result.code, result.out, result.err) == (0, MASKED, skipped)


def test_with_one_column_a_blank_line_is_null(mask):
    result = mask("email hash", '\nemail\na\n\n""\n', *CSV)
    assert (result.code, result.out) == (0, f"email\n{pseudonym('a')}\n\n{pseudonym('')}\n")


@pytest.mark.parametrize(
    ("rules", "first"),
    [
        ("* hash", "Ann Archer,Berlin,asthma"),
        ("* hash", "x,1961-02-03,asthma"),
        ("* hash", "7,asthma,y"),
        ("* hash", "bob,asthma,blue"),
        ("email hash; * hash", "bob,asthma,blue"),
        ("email hash", "ann@example.org,asthma,y"),
        (RULES, "Archer,Berlin,asthma"),
    ],
)
def test_a_first_row_of_data_is_neither_copied_nor_printed(mask, rules, first):
    result = mask(rules, f"{first}\na,b,c\n", *CSV)
    assert (result.code, result.out, "no header" in result.err, "asthma" in result.err) == (2, "", True, False)


def test_columns_that_only_look_like_data(mask):
    header = "First Name,Max Price,Order Date,address2,2024\n"
    result = mask('"2024" hash; * hash', header + "a,b,c,d,e\n", *CSV)
    assert (result.code, result.out[: len(header)]) == (0, header)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("id;email;note\n1;a;b\n", "--delimiter ';'"),
        ("id\temail\tnote\n1\ta\tb\n", "parted by tabs"),
        ("Customers of 2026\n" + TABLE, "starts with a title"),
        ("Customers,,\n\n" + TABLE, "starts with a title"),
        ("id,email,email\n1,a,b\n", "repeated name"),
        (TABLE + "4,ann@example.org\n", "line 6 of the input has 2 cells"),
        (TABLE + '4,"ann@example.org,x\n', "row on line 6 of the input has a quote that is not closed"),
        (TABLE.encode("utf-16"), "not UTF-8"),
    ],
)
def test_other_csv_gets_a_message_that_names_the_cause(mask, saved, cause):
    result = mask(RULES, saved, *CSV)
    assert result.code == 2
    assert cause in result.err
    assert "ann@" not in result.out + result.err


def test_another_delimiter_and_a_table_with_no_rows(mask):
    assert mask(RULES, "id;email;note\n1;;a,b\n", *CSV, "--delimiter", ";").out == "id;email;note\n1;;a,b\n"
    assert (mask(RULES, "id,email,note\n", *CSV).out, mask(RULES, "").code) == ("id,email,note\n", 0)


def test_rows_get_what_the_topics_records_get(mask, tmp_path):
    rules = """{before,after}.id permute; {before,after}.name fake kind=name per=id country=country;
        {before,after}.born shift days=30 per=after.id; {before,after}.total noise percent=10 per=value;
        {before,after}.vat hash when="is_firm=false"; {before,after}.{vat,country,is_firm} keep; {op,source} keep"""
    row = {"id": 7_000_123, "name": "Ann Archer", "country": "DE", "born": "1990-04-12", "total": 52000}
    row |= {"vat": "X1", "is_firm": False}
    in_rows = mask(rules, lines(row), "--at", "after")
    event = lines({"before": row, "after": row, "op": "u", "source": {}}).encode()
    tried = kclone("try", "--rules", tmp_path / "rules.txt", "--topic", "t", environment=ENVIRONMENT, stdin=event)
    after = tried.json["after"]
    assert (in_rows.code, in_rows.json) == (0, after)
    assert [name for name in row if after[name] == row[name]] == ["country", "is_firm"]

    def as_csv(it):
        return ",".join(it) + "\n" + ",".join("f" if cell is False else str(cell) for cell in it.values()) + "\n"

    assert mask(rules, as_csv(row), "--at", "after", *CSV).out == as_csv(after)


@pytest.mark.parametrize(
    ("rules", "more", "code", "said"),
    [
        ("id keep; note keep", (), 3, "field-looks-personal"),
        ("email hash; id keep", ("--unlisted", "fail"), 3, "field-unlisted"),
        ("emial hash; id keep", (), 3, "did you mean email"),
        ("email hash; id shift days=9 unit=days", (), 2, "record's key"),
    ],
)
@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_it_fails_closed(mask, rules, more, code, said, form):
    text = TABLE if form == "csv" else lines({"id": 1, "email": "ann@example.org", "note": "x"})
    result = mask(rules, text, *more, "--input-format", form)
    assert (result.code, result.out) == (code, "")
    assert said in result.err


@pytest.mark.parametrize(
    ("late", "code", "said"),
    [
        ({"note": "write to bob.builder@mail.example"}, 3, "personal-data"),
        ({"note": "it is from person77@example.org"}, 3, "[leak]"),
        ({"last_name": "Quillfeather"}, 3, "field-looks-personal"),
        ({"email": {"home": "Quillfeather"}}, 4, "line 9001 of the input is rejected"),
    ],
)
def test_a_late_row_is_checked_like_the_first(mask, late, code, said):
    rows = [{"id": n, "email": f"person{n}@example.org", "note": "fine"} for n in range(9000)]
    result = mask("email hash; note harmless; id keep", lines(*rows, rows[-1] | late))
    assert result.code == code
    assert said in result.err
    assert 0 < result.out.count("\n") <= 9000
    assert [text for text in ("@example", "@mail", "Quill") if text in result.out + result.err] == []


def test_a_rare_field_is_waited_for(mask):
    result = mask("email hash; id keep; pad keep", lines(*[{"id": 1, "pad": "x" * 99}] * 4000, {"email": "a"}))
    assert (result.code, result.out.count("\n")) == (0, 4001)


@pytest.mark.slow
def test_it_writes_as_it_reads_and_takes_a_secret_from_a_command(tmp_path):
    (tmp_path / "rules.txt").write_text("t:email hash")
    script = f"{KCLONE} mask --rules rules.txt --topic t --secret-file <(echo '{SECRET.decode()}')"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["bash", "-c", script], cwd=tmp_path, text=True, bufsize=1, **pipes) as process:
        for email in ("ann@example.org", "bob@example.org"):
            process.stdin.write(lines({"email": email}))
            assert json.loads(process.stdout.readline()) == {"email": pseudonym(email)}
        process.stdin.close()
    assert process.returncode == 0


@pytest.mark.parametrize("seed", range(5))
def test_a_row_is_never_cut_however_the_bytes_arrive(seed):
    class Trickle(io.BytesIO):
        def read1(self, _):
            return super().read1(draw.randint(1, 9))

    draw = random.Random(seed)
    chunks = list(whole_rows(Trickle(TABLE.encode() * 5), has_quotes=True))
    assert b"".join(chunks) == TABLE.encode() * 5
    assert all(chunk.endswith(b"\n") and chunk.count(b'"') % 2 == 0 for chunk in chunks)
    assert len(chunks) > 10
