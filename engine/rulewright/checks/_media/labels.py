"""What the label of a row or the header of a column says about its figures."""

import functools
import re
import unicodedata
from collections.abc import Iterable
from enum import IntEnum
from typing import Literal

from rulewright.checks._media.base import name_form
from rulewright.checks._media.figures import NOTE_MARKS

Role = Literal["data", "title", "subtotal", "named total", "total", "grand total"]
Sort = Literal[
    "amount", "unknown", "serial", "rate", "largest", "smallest", "closing", "opening", "level", "distinct", "opaque"
]
"""How figures combine. An opaque one, such as a percentile, cannot be derived from its parts."""
Statistic = Literal["mean", "weighted mean", "median", "largest", "smallest", "other"]

_TOTAL = unicodedata.normalize(
    "NFKD",  # As a label is, once it is folded.
    r"(?:totals?|t o t a l|tot\.|ttl|totale[ns]?|totaux|totaal|totalt|sum|summe|summa|suma|somme|soma|celkem|toplam"
    "|gesamt(?:summe|betrag)?|insgesamt|razem|yhteensä|i alt|итого|всего|合计|合計|합계"
    '|összesen|ukupno|jumlah|tổng cộng|σύνολο|συνολο|разом|усього|المجموع|الإجمالي|סה"כ|कुल|รวม)',
)
_DUE = (
    r"(?:(?:total |net )?(?:amount|balance|total|payment|net) )(?:now )?"
    r"(?:due|payable|owed|owing|to (?:be )?pa(?:y|id))"
    r"|(?:to|please) pay|you (?:pay|owe)|(?:invoice|final) amount|rechnungsbetrag|endbetrag|zu zahlen|net .{1,2} payer"
)
_SUM = r"sum total|summed|sum of (?:all\b.*|(?:the )?(?:\w+ )?(?:above|rows|lines|items))"
_REMARK = r"\W*(?:\(.*\))?\W*"
_ROLES: dict[Role, re.Pattern[str]] = {
    "subtotal": re.compile(r".*\b(?:sub[ -]?totals?|subtotale|subtotaal|sous-total|zwischensumme|小计|小計)\b.*"),
    "grand total": re.compile(
        rf"(?:(?:grand|overall)[ -]?totals?|total g[eé]\W?n[eé]\W?ral|gesamtergebnis|总计|総計){_REMARK}"
    ),
    "total": re.compile(rf"(?:{_TOTAL}(?: amount)?|{_SUM}|{_DUE}|σ|∑){_REMARK}"),
    "named total": re.compile(rf"(?!sum )(?:(?:grand|overall)[ -]?)?{_TOTAL}\W.*|.* {_TOTAL}{_REMARK}"),
}
_UNIT = r"(?:company|group|firm|business|organi[sz]ation|portfolio|team|network|fleet|school|store|site|country|year)"
_WHOLE = re.compile(
    rf"(?:overall|all|alle|tous|todos|combined|consolidated|aggregated?|(?:all ?)?together|roll[ -]?up|in all"
    rf"|everything|everyone|summary|(?:{_UNIT}|world|nation|state|system|org)[ -]?wide"
    rf"|(?:whole|entire|full)[ -](?:{_UNIT}|period|\w+ {_UNIT})"
    rf"|(?:across|for|over) all\b.*|.* (?:combined|overall)|all[ -]up){_REMARK}"
)
_MAYBE_WHOLE = re.compile(
    rf"(?:(?:the |this )?(?:{_UNIT}|week|month|quarter|period)|global|world|national|enterprise|annual|cumulative|net"
    rf"|bottom line|result|final|due|balance|sum of .*|[ymq]td|\w+[ -]to[ -]date){_REMARK}"
)
_DETAIL = re.compile(r"\W*(?:of which|thereof|davon|dont|incl\w*|memo)\b", re.I)
_WHOLE_OF = re.compile(r"(?:overall|combined|consolidated|aggregated?) (.+)")
_ALL_OF = re.compile(rf"(?:all|both|across) (?!other|remaining|else)(?:\w+ )?(\w+){_REMARK}")
_GROUPS = re.compile(
    r"(?:region|product|channel|store|team|department|segment|customer|item|market|site|location|user|order|month"
    r"|quarter|year|unit|account|project|campaign|group|division|source|type|plan|area|office|employee|rep|line)s"
    r"|categories|countries|branches|cities|staff"
)
_MAY_BE_TOTAL = re.compile(
    r"tot[a.]|t o t|ttl|sum|som[am]|gesamt|razem|celkem|toplam|yhteen|i alt|итого|всего|[计計계σ∑]"
    r"|sszesen|ukupno|jumlah|ng c[oộ]|разом|усього|مجموع|جمالي|סה|कुल|รวม"
    r"|due|pa[yi]|owe|owing|amount|betrag|zahlen",
    re.I,
)
_OVER = r"(?:(?:overall|grand|monthly|weekly|daily|quarterly|annual|team|class) )?"
_STATISTICS: dict[Statistic, re.Pattern[str]] = {
    "mean": re.compile(rf"{_OVER}(?:average|avg|mean|durchschnitt|mittelwert|moyenne){_REMARK}"),
    "weighted mean": re.compile(rf"{_OVER}(?:weighted (?:average|avg|mean)|blended){_REMARK}"),
    "median": re.compile(rf"{_OVER}median{_REMARK}"),
    "largest": re.compile(rf"{_OVER}(?:max|maximum|highest){_REMARK}"),
    "smallest": re.compile(rf"{_OVER}(?:min|minimum|lowest){_REMARK}"),
    "other": re.compile(rf"(?:count|std\.?(?: ?dev\w*)?|stdev|standard deviation|p\d\d|range|mode){_REMARK}"),
}
_SORTS: dict[Sort, re.Pattern[str]] = {
    "opaque": re.compile(
        r"\b(?:p\d\d+|\w*(?:percen|quan|quar)tile|median|std\w*|sd|deviation|iqr|stderr|p value|corr\w*|ci|z|mode)\b"
    ),
    "largest": re.compile(r"\b(?:max|maximum|peak|highest|largest|longest|biggest|slowest|best|worst)\b"),
    "smallest": re.compile(r"\b(?:min(?!\))|minimum|lowest|smallest|shortest|fastest)\b"),
    "rate": re.compile(
        r"%|\w ?/ ?(?:unit|h|hr|hour|day|user|order|kg)\b|\b(?:average|avg|mean|rate|unit (?:price|cost)|price|margin"
        r"|ratio|growth|share|percent\w*|pct|per|each|score|rating|yield|utili[sz]ation|conversion|retention|churn"
        r"|latency|uptime|accuracy|precision|recall|temperature|speed|tenure|yoy|mom|qoq|cagr|aov|asp|arp[ua]|acv|cac"
        r"|c?ltv|clv|cp[acml]|ctr|cvr|roi|roas|nps|csat|aht|mttr|dso|gpa|eps|sla)\b"
    ),
    "opening": re.compile(r"\b(?:opening|beginning|starting|start of|brought forward|b/f)\b"),
    "closing": re.compile(
        r"\b(?:closing|ending|end of|(?:month|year|period)[ -]end|balance|cumulative|cum|running|ytd|remaining"
        r"|carried forward|c/f|cash available)\b"
    ),
    "distinct": re.compile(r"\b(?:n?uniques?|distinct|[dwm]au|reach|active (?:user|customer|account)s)\b"),
    "level": re.compile(r"\b(?:headcount|ftes?|inventory|stock|on hand|[ma]rr|subscribers|backlog|employees|staff)\b"),
    "serial": re.compile(
        r"^(?:#|nr\.?|pos\.?|line|item|year|month|week|day|quarter|date|sku|zip|rank|age|phone|postcode|index|idx|row"
        r"|s/n|unnamed\W+\d+|level \d|hour|period|cohort|invoice|order|account|ref|fiscal year)$"
        r"|\b(?:id|\w+ number|no\.?|code|rank)$"
    ),
    "amount": re.compile(
        r"[$€£¥]|\b(?:total|sum|amount|sales|revenue|costs?|spend|spent|expenses?|budget|actuals?|profit|income|tax|vat"
        r"|qty|quantity|units|orders|count|hours|fees?|value|net|gross|clicks|impressions|visits|sessions|tickets|usd"
        r"|eur|gbp|debit|credit|customers|users|signups|leads|forecast|variance|payments?|bookings|volume|weight)\b"
    ),
}


class Kind(IntEnum):
    """What a row's label says of its place in a statement."""

    PLAIN = 0
    INCOME = 1
    COST = 2
    DEDUCTION = 3
    MAYBE_DEDUCTION = 4
    MEMO = 5
    OPENING = 6
    RESULT = 7


_KINDS = {
    Kind.MEMO: re.compile(rf"^{_DETAIL.pattern}|\bincluded\b"),
    Kind.OPENING: _SORTS["opening"],
    Kind.RESULT: re.compile(
        r"^(?:(?:gross|net|operating|pre-?tax) (?:profit|income|margin|loss|result|earnings)|ebit(?:da)?|ebt|net|profit"
        r"|surplus|net (?:revenue|sales|cash\b.*|change\b.*|pay|assets|amount)|(?:profit|income) (?:before|after) .*"
        r"|cash (?:flows? )?(?:from|used in) .*|(?:operating|free) cash flow"
        rf"|contribution(?: margin)?|(?:closing|ending) \w+(?: balance)?|balance|cash available)(?: ?/ ?\w+)?{_REMARK}$"
    ),
    Kind.DEDUCTION: re.compile(r"^(?:less|minus|discounts?|deductions?|rabatt)\b"),
    Kind.MAYBE_DEDUCTION: re.compile(
        r"\b(?:discounts?|paid|deposit|prepayment|advance|credit|refunds?|returns|voucher|coupon|promo\w*|rebates?"
        r"|withh\w+|payments? received|churn(?:ed)?)\b"
    ),
    Kind.COST: re.compile(
        r"\b(?:costs?|cogs|expenses?|expenditures?|opex|spend\w*|outflows?|payments|outgoings|tax(?:es)?|salaries|wages"
        r"|payroll|rent|depreciation|overheads?|withdrawals|cash out|liabilities|deductions)\b"
    ),
    Kind.INCOME: re.compile(
        r"\b(?:revenues?|sales(?! (?:and|&))|income|turnover|receipts|inflows?|cash in|gross pay)\b"
    ),
}


@functools.lru_cache(maxsize=4096)
def plain_form(label: str) -> str:
    """In lower case, with AvgOrderValue and avg_order_value as words, and without the mark of a note."""
    return name_form(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", label[:200].rstrip(NOTE_MARKS)))


def total_role(label: str, others: frozenset[str] = frozenset()) -> Role:
    """The role of a row that calls itself a total. `others` are further labels of totals."""
    if not others and not may_be_total(label):
        return "data"
    if name_form(label[:200]) in others:
        return "total"
    form = plain_form(label)
    if form[:1] + form[-1:] in ("()", "[]", "<>"):
        form = form[1:-1]
    form = form.strip("*=-–> ")
    return next((role for role, pattern in _ROLES.items() if pattern.fullmatch(form)), "data")


def may_be_total(label: str) -> bool:
    return _MAY_BE_TOTAL.search(unicodedata.normalize("NFKC", label)) is not None


def means_the_whole(label: str, header: str = "", measures: Iterable[str] = ()) -> bool:
    """True for "Overall" or "All regions", which sum up without saying how.

    `header` stands above the label, and `measures` are the headers of the figures beside it.
    """
    form = plain_form(label)
    if _WHOLE.fullmatch(form):
        return True
    if whole_of := _WHOLE_OF.fullmatch(form):  # "Combined sales" under "Sales", and not "Combined Insurance".
        return whole_of[1] in ("result", "figure", "amount", *map(plain_form, measures))
    if not (match := _ALL_OF.fullmatch(form)):
        return False
    noun = match[1]
    # "All Saints" is a name, and "All widgets" is not.
    is_common_noun = noun in label and noun.endswith("s")
    return is_common_noun or bool(_GROUPS.fullmatch(noun)) or noun[:4] in plain_form(header)


def may_mean_the_whole(label: str) -> bool:
    """True for "Company" or "Global", which can sum up the rows above, or be one more of them."""
    return _MAYBE_WHOLE.fullmatch(plain_form(label)) is not None


def is_a_detail(label: str) -> bool:
    """True for a row such as "of which wages", whose figure another row holds already."""
    return _DETAIL.match(label) is not None


def subject_of(label: str) -> str:
    """What a named total is the total of: "north" for "North total"."""
    return re.sub(rf"\b(?:sub[ -]?)?{_TOTAL}\b(?: (?:for|of)\b)?", "", plain_form(label)).strip(" -–:,()")


def statistic_named(label: str) -> Statistic | None:
    form = plain_form(label)
    return next((name for name, pattern in _STATISTICS.items() if pattern.fullmatch(form)), None)


@functools.lru_cache(maxsize=4096)
def sort_of(label: str) -> Sort:
    form = plain_form(label)
    return next((sort for sort, pattern in _SORTS.items() if pattern.search(form)), "unknown")


@functools.lru_cache(maxsize=4096)
def kind_of(label: str) -> Kind:
    form = plain_form(label)
    kind = next((kind for kind, pattern in _KINDS.items() if pattern.search(form)), Kind.PLAIN)
    if kind == Kind.PLAIN and sort_of(label) in ("rate", "opaque"):
        return Kind.MEMO
    return kind
