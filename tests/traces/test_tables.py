import csv
import json

import openpyxl
import pytest
from tests.traces.logs import ROOM, ROOM_CALLS, calls, load_all, only, write

from rulewright import RulewrightError, evaluate, load_traces
from rulewright.checks import forbidden_terms

CASES = [
    [1, "Where is it?", 'It has "shipped"; at last,\nJosé.', '{"days": 3}'],
    [2, "Refund?", "You get a guaranteed refund; yes; really.", "No refunds."],
]
EXPECTED = [("1", *CASES[0][1:3], {"days": 3}), ("2", *CASES[1][1:3], {"source": "No refunds."})]
HEADER = ["id", "input", "output", "context"]


def saved(path, rows, separator=",", encoding="utf-8"):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        book.active.append(["These are the cases of March."])
        sheet = book.create_sheet("Cases")
        for row in rows:
            sheet.append(row)
        book.save(path)
    else:
        with path.open("w", newline="", encoding=encoding) as file:
            csv.writer(file, delimiter=separator).writerows(rows)
    return path


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.csv", {}),
        ("a.CSV", {"separator": ";", "encoding": "utf-8-sig"}),
        ("a.tsv", {"separator": "\t"}),
        ("a.xlsx", {}),
    ],
)
@pytest.mark.parametrize("above", [[HEADER], [["Output"], [], ["Case ID", " Question", "Response", "Context "]]])
def test_a_table_gives_the_same_cases_however_it_was_saved(tmp_path, name, options, above):
    path = saved(tmp_path / name, [*above, CASES[0], [], CASES[1]], **options)
    assert [(each.id, each.input, each.output, each.context) for each in load_traces(path)] == EXPECTED


def test_eval_checks_the_tables_of_cases_in_a_folder(tmp_path):
    saved(tmp_path / "cases.xlsx", [HEADER, *CASES])
    saved(tmp_path / "prices.csv", [["sku", "price"], ["A", 1]])
    write(tmp_path / "log.jsonl", [{"output": "Hello."}])
    evaluation = evaluate(tmp_path, forbidden_terms("promise", ["guaranteed refund"]))
    assert (evaluation.total, evaluation.passed) == (3, False)


def test_a_cell_may_list_calls(tmp_path):
    rows = [["output", "tool_calls"], ["Done.", '[{"name": "refund", "arguments": {"amount": 5}}]']]
    assert calls(only(saved(tmp_path / "a.csv", rows))) == [("refund", {"amount": 5}, None)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,text\n1,Hi\n", "Its columns are id, text"),
        ("answer,model answer\na,b\n", '"answer" and "model_answer" could each be'),
        ("output,Output\na,b\n", "could each be"),
        ("id,output\n1,Yes, a guaranteed refund\n", "row 2: It has more cells"),
        ("id,output\n1,Hi\nTotal,\n", "row 3: It has no input and no output"),
        ('id,output\n1,"Hi\n2,Bye\n', "not valid CSV"),
        ("id,output\n", "no cases"),
    ],
)
def test_a_table_that_is_ambiguous_says_why(tmp_path, text, cause):
    (path := tmp_path / "a.csv").write_text(text)
    with pytest.raises(RulewrightError, match=cause):
        list(load_traces(path))


def test_a_formula_with_no_value_is_not_an_empty_output(tmp_path):
    rows = [HEADER, [1, "Hi", '=ASKMODEL("Hi")'], CASES[1]]
    traces, (error,) = load_all(saved(tmp_path / "a.xlsx", rows))
    assert ([each.id for each in traces], error.where.endswith("Cases, row 2")) == (["2"], True)


def test_a_cell_may_hold_a_long_document(tmp_path):
    source = "A long page. " * 20_000 + "The end."
    (case,) = load_traces(saved(tmp_path / "a.csv", [["output", "context"], ["Yes.", source]]))
    assert case.context == {"source": source}


@pytest.mark.parametrize("written", [json.dumps, str])
def test_a_list_in_a_cell_is_json_or_what_pandas_writes(tmp_path, written):
    rows = [["messages", "context"], [written(ROOM), written(["Room 4 is free."])]]
    (case,) = load_traces(saved(tmp_path / "a.csv", rows))
    assert (calls(case), case.context) == (ROOM_CALLS, {"source": ["Room 4 is free."]})
