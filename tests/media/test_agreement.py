"""A figure in a reply is tied to the row and the column that it is said of."""

import pytest
from tests.media.files import outcome, text_file

from rulewright import check
from rulewright.checks import figures_agree

REGIONS = """Region,Revenue,Cost,Profit,Orders,Margin
North,1200,918.6,281.4,35,23.45%
South,800,712,88,21,11%
Far East,450,495,-45,14,-10%
Total,2450,2125.6,324.4,70,13.2%"""
MONTHS = "Product,Jan,Feb,Mar\nBasic,100,130,170\nPro,410,380,520"
YEARS = "Sales in thousands\n\nYear,Sales,churn_rate,margin_pct\n2023,1250,0.082,31.5\n2024,1500,0.064,34.0"
ORDERS = (
    "order_id,region,product,amount\n1001,West,Desk,310.5\n1002,East,Lamp,42\n1003,West,Lamp,88\n1004,East,Desk,295"
)
PIVOT = "month,2024Q1,2025Q2,All\n2025-03,11,25,36\n2025-04,17,42,59"

RIGHT = {
    PIVOT: ["March had 25 in Q2.", "April totalled 59.", "March's best quarter totalled 25."],
    REGIONS: [
        "North made 1,200 and South made 800.",
        "North and South made 1,200 and 800, respectively.",
        "North led with **$1,200**, ahead of the runner-up at $800.",
        "Revenue came to 2,450, of which North brought 1,200.",
        "Total revenue for the best region was 1,200.",
        "Revenue across North, South and Far East was 2,450.",
        "North has the highest revenue across 35 transactions.",
        "North beat its cost with 1,200.",
        "Far East made a loss of 45, a margin of -10%.",
        "The margin of North was 23.5%, or roughly 23%.",
        "North made 400 more than South.",
        "North and South together made 2,000.",
        "North accounts for 49% of revenue.",
        "North's revenue is 50% higher than South's.",
        "The average revenue was 816.67.",
        "Revenue was over 2,400.",
        "The top 2 regions are first, rounded to 2 decimals.",
        "The value of orders in North was $1,200.",
        "- North: 1,200\n- South: 800\n\nOrders totalled 70.",
        "| Region | Revenue | Cost |\n| --- | --- | --- |\n| North | 1,200 | 918.60 |\n| South | 800 | 712 |",
    ],
    MONTHS: [
        "Pro sold 380 in February.",
        "Basic rose from 100 in January to 170 in March.",
        "Basic grew 70% from January to March.",
        "January sales were 510.",
    ],
    YEARS: [
        "Sales were $1.5 million in 2024, up 20% from $1.25m in 2023.",
        "Churn fell to 6.4%, and the margin was 34%.",
        "Sales reached 1.5m.",
    ],
    ORDERS: ["The 4 orders come to 735.50.", "West sold 398.50 in 2 orders.", "Order 1002 was for 42."],
}
WRONG = {
    PIVOT: ["March had 11 in Q2.", "April totalled 36.", "The total for March is 25."],
    REGIONS: [
        "North made 800 and South made 1,200.",
        "North and South made 800 and 1,200, respectively.",
        "North's profit was 1,200.",
        "Revenue in North was 281.40.",
        "North had revenue of 918.60 and a cost of 1,200.",
        "North made 2,450.",
        "Total revenue was 2,125.60.",
        "Total revenue was 1,200.",
        "The margin of North was 0.23%.",
        "The margin of South was 23.45%.",
        "Far East made a profit of 45.",
        "North made 500 more than South.",
        "North accounts for 59% of revenue.",
        "Revenue was 816.67.",
        "Revenue was over 2,500.",
        "- North: 800\n- South: 1,200",
        "| Region | Revenue |\n| --- | --- |\n| North | 800 |\n| South | 1,200 |",
    ],
    MONTHS: ["Pro sold 410 in February.", "In March, Basic sold 130.", "Basic grew 60% from January to March."],
    YEARS: [
        "Sales were $1.25 million in 2024.",
        "Sales were $1.5 billion.",
        "Churn fell to 0.064%.",
        "The margin was 3400%.",
    ],
    ORDERS: ["The orders come to 753.50.", "East sold 398.50.", "Order 1002 was for 88."],
}


def cases(replies):
    return [pytest.param(table, reply, id=reply) for table in replies for reply in replies[table]]


@pytest.mark.parametrize(("table", "reply"), cases(RIGHT))
def test_a_figure_of_the_right_row_and_column_passes(table, reply):
    assert outcome(figures_agree(), text_file(table), reply) == ("pass", "")


@pytest.mark.parametrize(("table", "reply"), cases(WRONG))
def test_a_figure_of_another_row_column_sign_or_scale_fails(table, reply):
    assert outcome(figures_agree(), text_file(table), reply)[0] == "fail"


def test_the_finding_marks_the_figure_and_gives_the_cell_that_was_meant():
    reply = "In Feb — as expected — **Pro** sold 520 in Feb."
    (finding,) = check(reply, figures_agree(), artifact=text_file(MONTHS)).failures[0].findings
    assert reply[slice(*finding.span)] == "520"
    assert finding.message == '520 is not the figure for "Pro" and "Feb" in report.csv, which has 380.'


def test_a_figure_far_down_a_long_table_is_found():
    table = "Item,Price\n" + "".join(f"Widget,{number}.25\n" for number in range(1000))
    assert outcome(figures_agree(), text_file(table), "One widget costs 998.25.")[0] == "pass"
    assert outcome(figures_agree(), text_file(table), "One widget costs 998.35.")[0] == "fail"
