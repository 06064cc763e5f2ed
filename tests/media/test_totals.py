import csv
import io
import random
from decimal import Decimal

import pytest
from tests.media import files
from tests.media.files import LIBREOFFICE, SALES, SALES_TOTAL, outcome, text_file, workbook

from rulewright import Artifact, ExtractSpec, RulewrightError
from rulewright.checks import table_totals

SPELLINGS = {
    "numbers": lambda value: value,
    "text": str,
    "grouped": lambda value: f"{value:,.2f}",
    "dollars": lambda value: f" ${value:,.2f} ",
    "decimal commas": lambda value: f"{value:.2f}".replace(".", ","),
    "German": lambda value: f"{value:,.2f} €".translate(str.maketrans(",.", ".,")),
    "French": lambda value: f"{value:,.2f}".translate(str.maketrans(",.", "\u202f,")),
    "Swiss": lambda value: f"CHF {value:,.2f}".replace(",", "'"),
}
LAYOUTS = {
    "clean": lambda rows: rows,
    "titles": lambda rows: [["Sales, by region"], ["Exported", "2026-01-05"], ["Report no", 17], [], *rows],
    "empty rows": lambda rows: [part for row in rows for part in ([], row)],
    "margin and note": lambda rows: [*([None, *row] for row in rows), [], ["Source: ledger"]],
    "upper case": lambda rows: [[cell.upper() if str(cell).isalpha() else cell for cell in row] for row in rows],
    "repeated header": lambda rows: [*rows[:2], rows[0], *rows[2:]],
}


def as_csv(separator):
    def write(rows):
        csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
        return text_file("\ufeff" + text.getvalue())

    return write


def judged(text, **params):
    return outcome(table_totals(**params), text_file(text.replace(" / ", "\n")))


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("write", [workbook, *map(as_csv, ",;\t")])
def test_a_table_as_people_save_it_gives_the_clean_verdict(write, spelling):
    for layout in LAYOUTS.values() if write is not workbook or spelling == "text" else [LAYOUTS["titles"]]:
        for total, expected in ((2750.75, "pass"), (2750.76, "fail")):
            rows = [*SALES, [*SALES_TOTAL[:3], total]]
            spelt = [[cell if isinstance(cell, str) else SPELLINGS[spelling](cell) for cell in row] for row in rows]
            status, message = outcome(table_totals(), write(layout(spelt)))
            assert status == expected, message
            assert expected == "pass" or "is 2750.76, but its 2 rows add up to 2750.75" in message


@pytest.mark.parametrize(
    ("table", "right", "wrong"),
    [
        ("Item,Cost / a,0.1 / b,0.2 / Total,{}", "0.3", "0.3000001"),
        ("Item,Cost / a,1000000000000.01 / b,0.01 / Total,{}", "1000000000000.02", "1000000000000.03"),
        ("Item,Cost / a,33.3333333333333 / b,33.3333333333333 / c,33.3333333333333 / Total,{}", "100", "100.01"),
        ("Item,Cost / a,50 / b,(20) / c,−5 / d,- / e,n/a / f, / Total:,{}", "25", "75"),
        ("Item;Cost / a;1,200 / b;300 / Total;{}", "1,500", "1,600"),
        ("Item;Cost / a;1.200 / b;300 / Summe;{}", "1.500", "1.600"),
        ("Item;Cost / a;1,200 / b;0,5 / Total;{}", "1,7", "1200,5"),
        ("sep=! / Item!Cost / a!1 / b!2 / Total!{}", "3", "4"),
        ("Region,2024,2025 / a,1,2 / b,3,4 / Total,4,{}", "6", "2031"),
        ("Region,A,B / a,2020,2021 / b,3,4 / Total,2023,{}", "2025", "4"),
        ("Item,Cost / Total,{} / a,1 / b,2", "3", "4"),
        ("a,1 / b,2 / Total,{}", "3", "2"),
        ("Item,Cost / a,10 / b,20 / Subtotal,30 / Tax,6 / Total,{}", "36", "6"),
        ("Item,Cost / a,10 / b,20 / Subtotal,30 / Tax,6 / Total,{}", "36", "66"),
        ("Item,Cost / a,1 / b,2 / Subtotal,3 / c,4 / d,5 / Subtotal,{} / Grand total,12", "9", "12"),
        ("Item,Cost / a,1 / b,2 / Total,3 / c,4 / d,5 / Total,9 / Grand total,{}", "12", "9"),
        ("Item,Cost / a,5 / b,5 / Total revenue,10 / Gross profit,10 / Costs / c,1 / d,2 / Total costs,{}", "3", "4"),
        ("Firm,Cost / Total Energies,5 / b,5 / Total,{}", "10", "5"),
        ("Item,Cost / a,1 / b,2 /  / Name,Hours / c,4 / d,5 / Total,{}", "9", "12"),
        ("Item,Cost,,Name,Hours / a,1,,c,4 / b,2,,d,5 / Total,3,,e,6 / ,,,Total,{}", "15", "9"),
        ("No,Item,Margin,Share,Cost / 1,a,0.5,40%,4 / 2,b,0.3,60%,6 / ,Total,0.38,100%,{}", "10", "11"),
        ("Item,Qty,Unit price,Amount / a,3,0.335,{} / b,2,5,10", "1.01", "1.02"),
        ("Item,Qty,Price,Total / a,2,5,10 / b,1,4,{} / Shipping,,,3", "4", "5"),
        ("Total,Q1,Q2,Name / 3,1,2,a / {},1,2,b", "3", "4"),
        ("Cost,Item / 1,a / 2,b / {},Total", "3", "4"),
        ("Region,1,2,3 / a,5,5,5 / b,1,1,1 / Total,6,6,{}", "6", "9"),
        ("Item,Cost / a,10 / b,20 / Average,15 / Total,{} / Margin,12%", "30", "45"),
        ("Item,Sales per region / a,10 / b,20 / Total,{}", "30", "31"),
        ("Item,Cost / a,10 / b,20 / Subtotal,30 / Discount,5 / Total,{}", "25", "35"),
        ("Item,Cost / a,10 / b,20 / Total (net),30 / VAT,6 / Total due,{}", "36", "6"),
        ("Item,Cost / a,1 / b,2 / Total,3 /  / Item,Cost / c,4 / d,5 / Total,9 / Grand total,{}", "12", "9"),
        ("Name,Q1,Q2,Total / a,1,2,3 / b,1,2,3 / Total,2,,{}", "6", "2"),
        ("Name,Q1,Q2,Grand Total / a,1,2,{}", "3", "4"),
        ("Name,Q1,Q2,Year total / a,1,2,{}", "3", "4"),
        ("Name,Jan,Feb,Total sales,Last year total / a,1,2,{},9", "3", "4"),
        ("Name,Q1,Q2,H1 total,Q3,Q4,H2 total,Total / a,1,2,3,4,5,9,{}", "12", "24"),
        ("Name,A,B,Total,C,D,Total,Grand total / a,1,2,3,4,5,9,{}", "12", "9"),
        ("Name,Total staff,Q1,Q2,Total / a,7,1,2,3 / b,7,1,2,3 / Total,14,2,4,{}", "6", "7"),
        (",Sales / North,2000 / South,100 / Total,{}", "2100", "100"),
        ("a,100 / b,1950 / Total,{}", "2050", "2051"),
        ("Item,Subtotal,Tax,Total / a,100,10,{}", "110", "120"),
        ("Item,Qty,Price,Subtotal,Tax,Total,Shipping,Grand total / a,2,50,100,10,110,5,{}", "115", "215"),
        ("Item,Qty,Price,Amount,Tax,Total / a,2,50,100,10,{}", "110", "100"),
        ("Item,Qty,Price,Subtotal,Tax rate,Total / a,2,50,{},10%,110", "100", "101"),
        ("Item,Gross,Discount,Total / a,100,10,{}", "90", "110"),
        ("Item,Gross,Discount,Total / a,100,-10,{}", "90", "110"),
        ("Name,Age,Maths,Art,Total / a,12,50,40,{}", "90", "102"),
        ("Team,Item,Cost / Ops,a,10 / Ops,Total Energies,20 / Ops,Total cost,{}", "30", "35"),
        ("Item,Cost / a,10 / b,20 / Total: all items,{}", "30", "35"),
        ("Item,Cost / a,10 / b,20 / Total-2024,{}", "30", "35"),
        ("Item,Cost / a,10 / b,20 / Grand total due,{}", "30", "35"),
        ("Item,Share / a,33% / b,33% / c,{} / Total,100%", "33%", "23%"),
        ("Firm,Cost / Total Energies,5 / Total Wine,6 / Total,{}", "11", "6"),
        ("ID,Name,Q1,Q2,Total / 7,a,1,2,{}", "3", "10"),
        ("Name,Q1,Q2,Total / a,1,2,3 / b,1,2,{}", "3", ""),
        ("Item,Cost / a,1 / b,2 / ____,==== / Total,{}", "3", "4"),
        *(
            (f"Item,Cost / a,1 / b,2 / {label},{{}}", "3", "4")
            for label in ("Grand-Total", "GrandTotal", "(Total)", "[TOTAL]", "Ｔｏｔａｌ", "T O T A L", "Tot.")
        ),
    ],
)
def test_a_right_total_passes_and_a_wrong_one_fails(table, right, wrong):
    assert judged(table.format(right)) == ("pass", "")
    assert judged(table.format(wrong))[0] == "fail"


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("Item,Cost / a,1 / b,12O / Total,1", "row 3, column 2: The cell is not a number"),
        ("Item,Cost / a,12 units / b,1 / Total,1", "row 2, column 2: The cell is not a number"),
        ("Item,Cost / a,1 / b,#REF! / Total,1", "error value"),
        ("Item,Cost / a,1 / b,2 / Total,tbd", "row 4, column 2"),
        ("Item,Cost / a,1 / b,2 / Total,", "no figure"),
        ("Item,Cost / a,1 / b,2 / Total: 4", "cell of its own"),
        ("Item,Cost / a,1 / b,2 / Total cost: $4", "cell of its own"),
        ("Item,Cost / a,1 / b,2 / Total: 4 USD", "cell of its own"),
        ("Item,Cost / a,1 / b,2 / ,Total,4", "no figures above it"),
        ("Item,Cost / a,1 / b,2 /  / Prepared by,Ann / Total,4", "no figures above it"),
        ("Item,Cost / a,1 / b,2", "no total"),
    ],
)
def test_a_sum_that_cannot_be_made_abstains_and_names_the_cause(table, cause):
    status, message = judged(table)
    assert status == "abstain"
    assert cause in message


def test_a_formula_counts_by_its_stored_value_and_abstains_without_one():
    assert outcome(table_totals(), Artifact.from_path(LIBREOFFICE / "report.xlsx"))[0] == "pass"
    status, message = outcome(table_totals(required=False), files.uncalculated())
    assert status == "abstain"
    assert "Sales!B4: The formula has no stored value" in message
    assert (
        outcome(table_totals(), workbook([*SALES, SALES_TOTAL, [], ["Printed", None, None, None, "=RAND()"]]))[0]
        == "pass"
    )


@pytest.mark.parametrize("source", [files.deck, files.letter, "deck.pptx", "letter.docx", "letter.html"])
def test_tables_in_documents_are_added_up(source):
    status, message = outcome(
        table_totals(), source() if callable(source) else Artifact.from_path(LIBREOFFICE / source)
    )
    assert status == "fail"
    assert "table 1, row 4, column 4: The total is 2750.57, but its 2 rows add up to 2750.75." in message


def test_a_summary_of_unrelated_totals_is_not_added_up():
    summary = "Metric,Value / Total revenue,5000 / Total orders,10 / Total customers,4"
    assert judged(summary, required=False) == ("pass", "")


@pytest.mark.parametrize("edge", ["|", ""])
def test_a_markdown_table_is_added_up(edge):
    for total, expected in ((30, "pass"), (35, "fail")):
        lines = ["Item | Cost", ":-- | --:", r"a \| b | 10", "c | 20", f"**Total** | **{total}**"]
        text = "# Costs\r\n\r\n" + "\r\n".join(f"{edge} {line} {edge}" for line in lines)
        assert outcome(table_totals(), text_file(text, "report.md"))[0] == expected


def test_a_wrong_total_in_a_pdf_fails():
    status, message = outcome(table_totals(), Artifact.from_path(LIBREOFFICE / "deck.pdf"))
    assert status == "fail"
    assert "page 2, table, row 4, column 4: The total is 2750.57" in message


def test_overall_customers_may_be_fewer_than_their_sum():
    table = "Region,Customers,Sales\nNorth,40,10\nSouth,35,20\nEast,22,5\n{},{},35"
    for label, count, status in [("Overall", 71, "pass"), ("Overall", 99, "fail"), ("Total", 71, "fail")]:
        assert outcome(table_totals(), text_file(table.format(label, count)))[0] == status


def test_parameters_say_what_the_headers_do_not():
    table = "Item,Qty,Each,Off,Net / a,2,5,1,9 / b,1,4,0,{} / All,3,,1,13"
    equations = [{"result": "net", "multiply": ["Qty", "Each"], "subtract": ["Off"]}]
    assert judged(table.format(4), equations=equations, labels=["All"], columns=["Net"])[0] == "pass"
    assert "Qty × Each - Off is 4" in judged(table.format(5), equations=equations, labels=["All"])[1]
    assert judged(table.format(5), labels=["All"], tolerance=1)[0] == "pass"
    assert judged(table.format(4), labels=["All"], columns=["Gross"])[0] == "abstain"
    assert judged(table.format(4), equations=[{"result": "Net", "add": ["Tax"]}])[0] == "abstain"
    assert judged("Item;Cost / a;1,200 / b;300 / Total;1,500", decimal_mark=",")[0] == "fail"
    assert (
        outcome(table_totals(), text_file("a!1\nb!2\nTotal!3"), extract=ExtractSpec("csv", options={"separator": "!"}))[
            0
        ]
        == "pass"
    )
    with pytest.raises(RulewrightError, match="multiply"):
        table_totals(equations=[{"result": "Net"}])


def test_one_cent_in_any_cell_is_found():
    chance = random.Random(11)
    for _ in range(100):
        amounts = [
            [Decimal(chance.randint(-(10**8), 10**8)) / 100 for _ in range(3)] for _ in range(chance.randint(2, 9))
        ]
        amounts = [[*row, sum(row)] for row in amounts]
        amounts.append(list(map(sum, zip(*amounts, strict=True))))
        spell, write = chance.choice(list(SPELLINGS.values())), as_csv(chance.choice(",;\t"))
        for expected in ("pass", "fail"):
            labels = ["Item"] * (len(amounts) - 1) + ["Total"]
            rows = [[label, *map(spell, row)] for label, row in zip(labels, amounts, strict=True)]
            assert outcome(table_totals(), write([["", "A", "B", "C", "Total"], *rows]))[0] == expected
            chance.choice(amounts)[chance.randrange(4)] += Decimal("0.01")
