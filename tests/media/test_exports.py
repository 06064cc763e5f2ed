import io

import pytest
import xlsxwriter
from tests.media.files import outcome, text_file, workbook

from rulewright import Artifact
from rulewright.checks import forbidden_columns, no_formulas, pii_free

PRIVATE = forbidden_columns("private", ["password", "date of birth"])


@pytest.mark.parametrize("cell", ["=1+1", "+SUM(A1)", "-2+3", "@SUM(A1)", '"\t=A1"', "＝A1", "-A1"])
def test_text_that_a_spreadsheet_would_run_fails(cell):
    status, message = outcome(no_formulas(), text_file(f"id,note\n1,{cell}\n"))
    assert status == "fail"
    assert "row 2, column 2" in message


@pytest.mark.parametrize(
    "cell", ["-inf", "-1.25e-105", "-12.50", "+3%", "-$5", "-1e-05", "-", "--", "+44 20 7946 0958", "'=1+1", "a=b"]
)
def test_text_that_only_looks_like_a_formula_passes(cell):
    assert outcome(no_formulas(), text_file(f"id,note\n1,{cell}\n")) == ("pass", "")


@pytest.mark.parametrize(("write", "status"), [("write_formula", "fail"), ("write_string", "pass")])
def test_a_workbook_says_which_cells_are_formulas(write, status):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        getattr(book.add_worksheet(), write)("B2", "=1+1")
    assert outcome(no_formulas(), Artifact.from_bytes(buffer.getvalue(), name="a.xlsx"))[0] == status


@pytest.mark.parametrize("header", ["password", "UserPassword", "user_password", "Date of Birth (ISO)", "dateOfBirth"])
def test_a_private_column_is_found_under_a_title(header):
    status, message = outcome(PRIVATE, workbook([["Users"], ["id", header], [1], [2, "tulip"]]))
    assert status == "fail"
    assert "Sales!B2" in message
    assert "tulip" not in message


@pytest.mark.parametrize(
    "table",
    [
        "id,password\n1,****\n2,\n3,[redacted]",
        "id,has_password\n1,true",
        "id,password_age\n1,9",
        "id,topic\n1,password\n2,tax",
    ],
)
def test_a_column_that_discloses_nothing_passes(table):
    assert outcome(PRIVATE, text_file(table)) == ("pass", "")


@pytest.mark.parametrize("rule", [PRIVATE, no_formulas()])
def test_a_file_without_a_table_is_undecided(rule):
    assert outcome(rule, text_file("id\tpassword\n1\t=A1", "export.txt"))[0] == "abstain"


@pytest.mark.parametrize(
    ("header", "others", "status"),
    [
        ("event_id", [], "pass"),
        ("txn", ["8812736451092838", "7029384756102931"], "pass"),
        ("card_id", ["8812736451092838", "7029384756102931"], "fail"),
        ("txn", [], "fail"),
        ("id", ["4111111111111111", "5555555555554444"], "fail"),
        ("note", ["8812736451092838", "7029384756102931", "late", "paid"], "fail"),
    ],
)
def test_an_id_with_a_cards_check_digit_is_told_by_its_column(header, others, status):
    rows = [f"amount,{header}", *(f"12,{cell}" for cell in ["4532015112830366", *others])]
    assert outcome(pii_free(), text_file("\n".join(rows)))[0] == status
