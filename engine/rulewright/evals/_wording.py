"""Rates and lists of names, as every report writes them."""


def percent(rate: float) -> str:
    """A rate that is never rounded to all or to none."""
    return f"{min(max(rate, 0.001), 0.999):.1%}" if 0 < rate < 1 else f"{rate:.0%}"


def one_line(text: str) -> str:
    """Text from a log, which must not be able to pass for a line of the report."""
    return " ".join(text.splitlines())


def some(names: list[str], most: int = 10) -> str:
    return one_line(", ".join(names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")
