"""Tables as a data team makes them, each with a right figure and a wrong one. They are model-labelled."""

import pytest
from tests.media.files import outcome, text_file

from rulewright.checks import table_totals

STATEMENT = (
    "Line,Amount / Product,700 / Services,300 / Total revenue,1000 / COGS,400 / Gross profit,{} / Salaries,200"
    " / Rent,50 / Total opex,{} / Net income,{}"
)
SALES = "Region,Sales / North,100 / South,200 / "


def judged(table):
    return outcome(table_totals(required=False), text_file(table.replace(" / ", "\n")))


@pytest.mark.parametrize(
    ("table", "right", "wrong"),
    [
        *(
            (f"{SALES}{label},{{}}", "300", "310")
            for label in (
                *("Overall", "All", "All regions", "ALL REGIONS", "Amount due", "Balance due", "Company-wide", "Sum"),
                *("Combined", "Whole company", "Across all markets", "Total*", "Total¹", "Regions combined"),
                *("Company", "Global", "Sum of regions", "Total orders", "Year to date"),
                *("Sum of the above", "Across regions", "Combined sales", "Overall result", "Roll-up", "Please pay"),
                *("Összesen", "Yhteensä", "합계", "Σύνολο", "المجموع"),
            )
        ),
        ("Region,Sales / All regions,{} / North,100 / South,200", "300", "310"),
        (",Item,Cost / 0,Paper,40 / 1,Ink,25 / 2,Toner,60 / 3,Total,{}", "125", "135"),
        (",Item,Cost / 2,Paper,40 / 0,Ink,25 / 1,Toner,60 / 0,Total spend,{}", "125", "135"),
        ("Unnamed: 0,Item,Q1,Q2,Total / 0,a,1,2,3 / 1,b,1,2,{}", "3", "4"),
        ("Region,Q1,Q2 / North,11,21 / South,31,41 / ,42,{}", "62", "63"),
        ("Region,Q1,Q2 / a,1130,21 / b,3107,41 / c,520,7 / EMEA,4757,{}", "69", "96"),
        ("Region,a,b,All / North,1,2,3 / South,3,4,{} / All,4,6,10", "7", "8"),
        ("Region,City,Sales / N,a,1 / N,b,2 / N,All,3 / S,c,4 / S,d,5 / S,All,{} / All,,12", "9", "10"),
        ("Region,City,Sales / N,a,1 / N,b,2 / N,Total,3 / S,c,4 / S,Total,4 / Total,,{}", "7", "14"),
        ("Row Labels,Sum of Sales / EU,30 / FR,10 / DE,20 / Asia,9 / JP,4 / CN,5 / Grand Total,{}", "39", "40"),
        ("Item,Cost / Total fruit,3 / a,1 / b,2 / Total veg,9 / c,4 / d,5 / Grand total,{}", "12", "24"),
        ("Item,Cost / a,10 / of which b,4 / c,20 / Total,{}", "30", "31"),
        ("Item,Type,Cost / a,Fixed,1 / b,Variable,20 / c,Fixed,4 / Total fixed,,{} / Total variable,,20", "5", "6"),
        (STATEMENT.format("{}", 250, 350), "600", "1400"),
        (STATEMENT.format(600, "{}", 350), "250", "260"),
        (STATEMENT.format(600, 250, "{}"), "350", "360"),
        ("Line,2025 / Revenue,1000 / Rent,100 / Wages,300 / Total expenses,400 / Profit,{}", "600", "700"),
        ("Line,2025 / Revenue,1000 / COGS,-400 / Gross profit,600 / Opex,-100 / EBITDA,{} / Margin,50%", "500", "700"),
        ("Line,May / Opening balance,500 / Receipts,300 / Payments,120 / Closing balance,{}", "680", "690"),
        ("Line,May / Opening balance,500 / a,30 / b,12 / Total receipts,{}", "42", "43"),
        (
            "Line,2025 / Cash,10 / Stock,20 / Total current assets,30 / Plant,70 / Total assets,100 / Loans,40"
            " / Payables,5 / Total liabilities,45 / Equity,55 / Total liabilities and equity,{}",
            "100",
            "101",
        ),
        (
            "Line,March / Sales,900 / Interest,100 / Total receipts,1000 / Cash available,1500 / Running costs,"
            " / Rent,300 / Wages,400 / Subtotal,700 / Other, / Loan,50 / Tools,70 / Subtotal,120 / Total payments,{}",
            "820",
            "830",
        ),
        ("Item,Amount / a,60 / b,40 / Subtotal,100 / VAT,20 / Total,120 / Deposit paid,50 / Amount due,{}", "70", "80"),
        ("Item,Price / Kettle,100 / Toaster,200 / Amount due,{}", "300", "999"),
        ("Item,Price / Kettle,100 / Toaster,200 / Total,{}", "300", "190"),
        ("Item,Qty,Price,Tax,Total / Kettle,2,10,1,{}", "21", "9999"),
        ("Item,Qty,Price,Discount,VAT,Total / a,2,50,10%,20%,108 / b,1,10,0%,20%,{}", "12", "10"),
        ("Item,Qty,Price,Discount %,Total / a,2,50,10,90 / b,4,10,50,20 / c,1,10,10,{}", "9", "10"),
        ("Line,Jan,Feb,Mar,Total / Opening balance,500,620,700, / Sales,300,200,100,{}", "600", "500"),
        ("Line,Jan,Feb,Total / Closing balance,620,700,{} / Margin,10%,20%,14% / Sales,1,2,3", "700", "710"),
        ("Line,Jan,Feb,Mar,Q1 / a,1,2,3,6 / b,1,2,4,{}", "7", "6"),
        ("Line,Q1,Q2,Q3,Q4,FY2025,FY2024 / a,1,2,3,4,{},8", "10", "9"),
        ("Line,Jan,Feb,Total,Average / a,1,2,3,{}", "1.5", "2.5"),
        ("Month,Sales / Jan,1 / Feb,2 / Mar,4 / Q1,{} / Apr,1 / May,1 / Jun,1 / Q2,3 / H1,10", "7", "8"),
        ("Quarter,Sales / Q1,100 / Q2,200 / Q3,300 / Q4,400 / Full year,{}", "1000", "700"),
        ("Region,Orders,Revenue,AOV / N,10,1000,100 / S,30,600,20 / Total,40,1600,{}", "40", "120"),
        ("Region,Orders,Revenue,Basket / N,10,1000,100 / S,30,600,20 / Total,40,1600,{}", "40", "45"),
        ("Page,Visits,Signups,Conversion / a,1000,50,5.0% / b,200,30,15.0% / Total,1200,80,{}", "6.7%", "20.0%"),
        ("Team,Budget,Actual,Var % / a,100,110,10% / b,300,270,-10% / Total,400,380,{}", "-5%", "-7%"),
        ("Team,Budget,Actual,Variance / a,100,110,10 / b,300,270,-30 / c,50,57,{}", "7", "17"),
        ("Date,In,Out,Balance / d1,100,,100 / d2,,30,70 / d3,5,,75 / d4,,10,{}", "65", "85"),
        ("Item,Units,Price,Revenue / a,2,5,10 / b,3,4,12 / c,7,2,{}", "14", "41"),
        ("Team,Labour cost,Parts cost,Total cost / a,2,5,7 / b,3,8,11 / c,7,2,{}", "9", "8"),
        *(
            (f"Region,Orders,{header} / North,10,100 / South,30,20 / Total,40,{{}}", right, "999")
            for header, right in [
                *[("AOV", "40"), ("AvgOrderValue", "40"), ("avg_days", "60"), ("Max order", "100"), ("Dwell", "47")],
                *[("min_order", "20"), ("Ending balance", "20"), ("Opening stock", "100"), ("Unique users", "110")],
            ]
        ),
        ("Line,N / Orders,91 / Revenue,700 / Cost,450 / Profit,{}", "250", "260"),
        (",sum,mean / ,qty,qty / a,10,2 / b,30,5 / All,40,{}", "4.1", "9"),
        ("Region,Cost / a,12 / b,34 / c,22 / Total,{} / Figures are rounded.", "69", "72"),
        ("Name,Q1,Q2,Total / a,1,9,10 / b,7,2,9 / c,2,2,{} / Min,1,2,4 / Max,7,9,10 / Median,2,2,9", "4", "4.5"),
        ("Region,a,b,All / N,1,2,3 / S,3,4,7 / E,5,9,14 / All,{}", "9,15,24", "4,6,10"),
        ("Dept,Budget / HR,1200 / IT,3400 / Total budget,{}", "4600", "9000"),
        ("Team,Headcount / a,2 / b,8 / c,5 / Total,{}", "15", "5"),
        ("Month,Headcount / Jan,2 / Feb,8 / Mar,5 / Total,{}", "5", "6"),
        ("Rep,Deals,Won,Win rate / a,10,5,0.5 / b,30,3,0.1 / Team total,40,8,{}", "0.2", "0.25"),
        ("Student,Maths,Art,Music,Average / a,50,60,71,60.3 / b,10,20,30,{}", "20", "25"),
        (
            "Line,2025 / Net income,100 / Depreciation,20 / Receivables,-5 / Cash from operations,115 / Capex,-40"
            " / Cash from investing,-40 / Net change in cash,75 / Opening cash,10 / Closing cash,{}",
            "85",
            "95",
        ),
        ("Region,Share / a,0.33 / b,0.33 / c,{} / Total,1", "0.33", "0.23"),
        ("Region,Revenue ($M) / a,1.2 / b,3.4 / c,2.2 / Total,{}", "6.9", "7.2"),
        ("Region,Revenue / a,$1.2M / b,$3.4M / Total,{}", "$4.7M", "$5.6M"),
        ("Region,Cost / a,1.2345 / b,2.3456 / Total,{}", "3.58", "3.59"),
        ("Day,Time / Mon,7:20 / Tue,8:20 / Total,{}", "15:40", "15:20"),
        ("Item,Weight / a,1 kg / b,2 kg / Total,{}", "3 kg", "4 kg"),
        ("Item,Cost / a,1 / b,NaN / c,2 / Total,{}", "3", "4"),
        (SALES + "Total,300 / Average,{}", "150", "200"),
        (SALES + "East,130 / Mean,143.3 / Median,{} / Max,200 / Min,100", "130", "143"),
        ("Name,Sales / Ann,10 / Max,10 / Total,{}", "20", "10"),
        ("Rating,Votes / Good,10 / Poor,20 / Average,7 / Total,{}", "37", "38"),
        ("Metric,Value / Product revenue,70 / Service revenue,30 / Total revenue,{}", "100", "110"),
    ],
)
def test_a_right_summary_passes_and_a_wrong_one_fails(table, right, wrong):
    assert judged(table.format(right)) == ("pass", "")
    assert judged(table.format(wrong))[0] == "fail"


@pytest.mark.parametrize(
    "table",
    [
        "Region,Orders,p95 latency / North,10,100 / South,30,20 / Total,40,190",
        "Metric,Value / Orders,120 / Customers,80 / Total revenue,5000 / Average order,41.67 / Net income,77",
        "Orders,120 / Customers,80 / Total revenue,5000",
        "region,customer / North,40 / South,35 / All,61",
        "region,sales / North,14.213412341234 / South,13.371298761234 / All,15.931234987612",
        "Insurer,Sales / North Mutual,100 / South Life,200 / Combined Insurance,70",
        ",price / count,10 / mean,5.5 / std,3 / min,1 / 25%,3.25 / 50%,5.5 / 75%,7.75 / max,10",
        "Region,Q1,Q2,All / North,10,20,13.3 / South,30,50,42 / All,18,37,29",
        "Region,Jan,Feb,Mar,Total / a,10,20,30,21 / b,30,50,20,32 / c,20,25,27,24 / Total,18,31,26,25",
        "Region,a,b,All / North,10,20,24 / South,30,50,61 / All,33,57,72",
        "Line,Jan / Revenue,100 / COGS,30 / Gross margin,0.7",
        "Year,Revenue,Growth / 2023,100, / 2024,200,100% / 2025,300,50% / Total,600,200%",
        "Region,Cost / North,100 / South,200 / Global,40",
        "Aspect,Score / Food,4.5 / Service,3.9 / Overall,4.3",
        "Church,Visitors / St Mary,100 / St John,200 / All Saints,50",
        "Region,Sales / North,100 / South,200 / All other regions,50",
        "Region,Q1,Q2 / North,100,7 / South,200,9 / West,300,4",
        "Name,Sales / Ann,10 / Bo,50 / Max,30",
        "Top 2 products / Product,Sales / a,10 / b,20 / Total,900",
        "Order,Items,Shipping,Total / 1,3,4.5,80.2 / 2,1,4.5,17",
        "Region,Orders,Customers,Total revenue / a,3,2,80 / b,5,4,170",
        "Line,2025 / Revenue,1000 / COGS,400 / Gross profit,600 / Net income,120",
        "Region,Cost / North,100 / South,200 / All regions,40 / Total,340",
        "Region,Sales / North,100 / South,200 / Total,300 / Total last year,280",
    ],
)
def test_what_cannot_be_derived_or_is_no_summary_is_not_judged(table):
    assert judged(table) == ("pass", "")


def test_a_figure_that_need_not_be_a_sum_is_not_corrected_to_one():
    message = judged("Region,Avg days / North,100 / South,20 / Total,999")[1]
    assert "a mean would be from 20 to 100" in message
    assert "Make it" not in message
