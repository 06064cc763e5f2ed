"""Currencies and units of measure."""

from rulewright.checks._word_lists import word_list

# A unit is a dimension and its size in the smallest of that dimension. Months do not convert to days exactly.
UNITS: dict[str, tuple[str, float]] = {
    name: (dimension, size)
    for dimension, size, names in (
        ("percent", 1, "% percent pct percentage"),
        ("percent", 0.01, "bp"),
        ("money USD", 1, "$ us$ usd dollar buck"),
        ("money EUR", 1, "€ eur euro"),
        ("money GBP", 1, "£ gbp"),
        ("money JPY", 1, "¥ jpy yen"),
        ("money INR", 1, "₹ inr rupee"),
        *((f"money {code.upper()}", 1, code) for code in word_list("cad aud nzd chf cny sek nok dkk pln brl mxn")),
        ("money", 0.01, "cent ¢ pence"),
        ("time", 0.001, "ms millisecond"),
        ("time", 1, "second sec"),
        ("time", 60, "minute min"),
        ("time", 3600, "hour hr h"),
        ("time", 86_400, "day night"),
        ("time", 604_800, "week wk"),
        ("time", 1_209_600, "fortnight"),
        ("months", 1, "month mo"),
        ("months", 12, "year yr"),
        ("months", 120, "decade"),
        ("mass", 1e-6, "mcg microgram"),
        ("mass", 0.001, "mg milligram"),
        ("mass", 1, "g gram"),
        ("mass", 1000, "kg kilo kilogram"),
        ("mass", 453.59237, "lb"),
        ("mass", 28.349523125, "oz ounce"),
        ("length", 0.001, "mm millimeter millimetre"),
        ("length", 0.01, "cm centimeter centimetre"),
        ("length", 1, "meter metre"),
        ("length", 1000, "km kilometer kilometre"),
        ("length", 0.0254, "inch inche"),
        ("length", 0.3048, "ft foot feet"),
        ("length", 1609.344, "mile mi"),
        ("volume", 1, "ml milliliter millilitre"),
        ("volume", 1000, "l liter litre"),
        ("data", 1, "kb kilobyte"),
        ("data", 1e3, "mb megabyte"),
        ("data", 1e6, "gb gigabyte"),
        ("data", 1e9, "tb terabyte"),
        ("stars", 1, "star"),
        ("celsius", 1, "°c celsiu"),
        ("fahrenheit", 1, "°f fahrenheit"),
    )
    for name in names.split()
}


def unit_named(word: str) -> tuple[str, float] | None:
    word = word.lower().replace("degrees ", "°").replace(" ", "")
    return UNITS.get(word) or (UNITS.get(word[:-1]) if word.endswith("s") else None)
