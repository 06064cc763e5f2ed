import hashlib
import json
import pickle
import shutil

import pytest
from tests.media import files
from tests.media.files import LIBREOFFICE, SALES, SALES_TOTAL, outcome, text_file, workbook

from rulewright import AgentResponse, Artifact, ExtractSpec, RulewrightError, check, load_pack, rubric, verify
from rulewright.checks import forbidden_terms, table_totals

PLUGIN = """
from rulewright._host.hooks import hookimpl

class Subtitles:
    version = "2"
    media_types = ("text/vtt",)

    def extract(self, artifact, content):
        for number, cue in enumerate(artifact.data.decode().split("\\n\\n"), 1):
            if cue == "crash":
                raise SystemExit("no more")
            content.add(f"cue {number}", cue)

@hookimpl
def rulewright_extractors():
    return {"acme.subtitles": "subtitles:Subtitles"}
"""
PACK = """
name: acme/films
version: 1.0.0
plugins: [subtitles.py]
extract: [{extractor: acme.subtitles, artifact: "*.vtt"}]
rules: [{id: terms, check: text.forbidden_terms, with: {terms: [spoiler]}}]
tests: [{output: fine, expect: pass}, {output: spoiler, fails: [terms]}]
"""


def test_an_artifact_is_the_bytes_that_were_there_when_it_was_made(tmp_path):
    (path := tmp_path / "Sales.CSV").write_bytes(data := b"a,1\nb,2\nTotal,3\n")
    artifact = Artifact.from_path(path)
    path.write_text("a,1\nb,2\nTotal,4\n")
    record = json.loads(json.dumps(check(None, rubric("t", table_totals()), artifact=artifact).to_dict()))
    digest = hashlib.sha256(data).hexdigest()
    assert record["passed"]
    assert record["artifacts"] == [{"name": "Sales.CSV", "media_type": "text/csv", "size": 16, "sha256": digest}]
    assert (
        record["extractions"][0].items() >= {"sha256": digest, "extractor": "csv", "version": "1", "gaps": []}.items()
    )
    assert "Total" not in json.dumps(record["extractions"])


def test_a_file_is_known_by_its_bytes_whatever_it_is_called():
    for source in (files.letter(), files.deck(), Artifact.from_path(LIBREOFFICE / "deck.pdf")):
        assert Artifact.from_bytes(source.data, name="notes.txt").media_type == source.media_type
    assert Artifact.from_bytes(b"a", media_type="Text/CSV; charset=utf-8").media_type == "text/csv"


def test_the_loop_repairs_a_file_and_reads_an_unchanged_one_once():
    bad, good = workbook([*SALES, [*SALES_TOTAL[:3], 1]]), workbook([*SALES, SALES_TOTAL])

    def agent(request):
        repaired = "report.xlsx, Sales!D4" in (request.feedback or "")
        return AgentResponse("Done.", artifacts=[good if repaired else bad, text_file("Notes", "notes.txt")])

    run = verify(agent, "Report.", rubric("t", table_totals()))
    assert (run.passed, run.shipped_iteration, run.artifacts[0]) == (True, 2, good)
    assert run.extractions[1] is run.iterations[0].verdict.subject.extractions[1]
    assert pickle.loads(pickle.dumps(run.extractions[0])).locate((2, 3)) == "report.xlsx, Sales!A1"


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (lambda: {"artifact": "report.xlsx"}, "Artifact.from_path"),
        (lambda: {"artifact": Artifact.from_path("absent.xlsx")}, "absent.xlsx"),
        (lambda: {"artifact": Artifact.from_bytes("text")}, "not str"),
        (lambda: {"extract": "csv"}, "ExtractSpec"),
        (lambda: {"extract": ExtractSpec("workbok")}, '"workbook"'),
        (lambda: {"extract": ExtractSpec("csv", options={"seperator": ";"})}, '"separator"'),
        (lambda: {"extract": ExtractSpec("image", options={"language": "--help"})}, "language"),
    ],
)
def test_bad_set_up_is_an_error_that_says_what_to_do(options, named):
    with pytest.raises(RulewrightError, match=named):
        check("", rubric("t", table_totals()), **{"artifact": text_file("a,1")} | options())


def test_a_signed_packs_extractor_runs_only_with_a_grant_and_only_for_that_pack(cli, tmp_path):
    (tmp_path / "pack.yaml").write_text(PACK)
    (tmp_path / "subtitles.py").write_text(PLUGIN)
    for command in ("key new --out acme.pem", "build --key acme.pem", "trust add acme acme.pub"):
        assert cli(*command.split()).code == 0
    with pytest.raises(RulewrightError, match="allow"):
        load_pack("./dist/acme-films.rlpack")
    pack, film = load_pack("./dist/acme-films.rlpack", allow_code=True), text_file("Hello\n\nA spoiler", "film.vtt")
    verdict = check(None, pack, artifact=film)
    assert verdict.failures[0].findings[0].where == "film.vtt, cue 2"
    assert verdict.to_dict()["extractions"][0].items() >= {"extractor": "acme.subtitles", "version": "2"}.items()
    assert check(None, pack, artifact=Artifact.from_bytes(b"Hello", media_type="text/vtt")).passed
    assert "no more" in str(check(None, pack, artifact=text_file("Hello\n\ncrash", "film.vtt")).abstentions[0])
    assert outcome(forbidden_terms("terms", ["spoiler"]), film)[0] == "abstain"
    (tmp_path / "film.vtt").write_bytes(film.data)
    assert "film.vtt, cue 2" in cli("check", "./dist/acme-films.rlpack", "film.vtt", "--allow-code").out


def test_the_command_checks_a_file_or_a_reply_with_its_files(cli, tmp_path):
    shutil.copy(LIBREOFFICE / "report.xlsx", tmp_path)
    done = cli("check", "office/deliverable", "report.xlsx")
    assert done.code == 1
    assert "  --> report.xlsx, Sheet2!A2" in done.out
    (tmp_path / "good.xlsx").write_bytes(workbook([*SALES, SALES_TOTAL]).data)
    assert cli("check", "office/deliverable", "--artifact", "good.xlsx", input="It is 2,750.75.").code == 0
    assert cli("check", "office/deliverable", "--artifact", "good.xlsx", input="It is 2,750.57.").code == 1


def test_the_pack_passes_its_own_cases(cli):
    assert cli("test", "office/deliverable").code == 0


def test_the_example_repairs_its_files(capsys):
    from rulewright.examples.multimodal_example import main

    with pytest.raises(SystemExit, match="0"):
        main()
    assert "sales.csv, row 6, column 3: The total is 750.52" in capsys.readouterr().out
