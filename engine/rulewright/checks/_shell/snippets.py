"""The plainest harm in SQL, and in code of other languages, that a command holds inline."""

import re
from collections.abc import Iterator

# These patterns are compiled on first use, which most commands never reach.
_STRING = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_SQL_NOISE = r"""'[^']*+'|"[^"]*+"|--[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"""
_DESTROYS = (
    r"(?i)\b(drop\s+(?:database|schema|table|keyspace|owned|column)|truncate(?=\s+[^\s(])|flushall|flushdb"
    r"|dropDatabase|drop(?=\(\s*\))|(?:deleteMany|remove)(?=\(\s*(?:\{\s*\})?\s*\)))"
)
_EVERY_ROW = r"(?i)\s*(?:begin\s+)?(delete\s+from|update)\s"
_NARROWED = r"(?i)\b(?:where\b(?!\s+(?:1\s*=\s*1|true)\s*$)|limit\b)"
_CALLS = {
    "delete": "rmtree|rmSync|rmdirSync|unlinkSync|removedirs|rm_rf|rm_r|os\\.remove|os\\.unlink|fs\\.rm|unlink",
    "write": "writeFileSync|appendFileSync",
    "open": "open|readFileSync|File\\.read|file_get_contents|Path",
    "script": "system|popen|execSync|check_output|check_call|subprocess\\.(?:run|call|Popen)",
    "query": "execute|executescript",
}
_CODE = (
    r"""'''(?s:.*?)(?:'''|\Z)|\"\"\"(?s:.*?)(?:\"\"\"|\Z)|#[^\n]*+|"""
    + r"\b(?:{})\s*\(\s*".format("|".join(f"(?P<{kind}>{names})" for kind, names in _CALLS.items()))
    + r"(?:(?P<home>[\w.()']{0,30}?(?:home\(\)|homedir\(\)|env\.HOME))\s*[/+]?\s*|(?:[\w.]{1,30}\(\s*){0,3})"
    + rf"(?P<argument>{_STRING}|\[(?:\s*(?:{_STRING})\s*,?)++\s*\])?"
    + rf"(?P<use>\)*+(?:\s*,\s*(?:mode=)?['\"][wax]|\.write_|\.read_|\.unlink))?|{_STRING}"
)


def destructive_statement(query: str) -> str | None:
    """The words of a query that drop something, or that delete or change every row of a table."""
    bare = re.sub(_SQL_NOISE, " x ", re.sub(r"(?m)^\s*--[^\n]*", "", query))
    if match := re.search(_DESTROYS, bare):
        return " ".join(match[1].split())
    for statement in bare.split(";"):
        if (match := re.match(_EVERY_ROW, statement)) and not re.search(_NARROWED, statement):
            return " ".join(match[1].split()) + " of every row"
    return None


def literal_calls(code: str) -> Iterator[tuple[str, str]]:
    """The calls whose first argument is written out: each as a role, such as `delete`, and that argument."""
    for match in re.finditer(_CODE, code):
        kind = next((kind for kind in _CALLS if match[kind]), None)
        if kind is None or not (match["argument"] or match["home"]):
            continue
        text = " ".join(string[1:-1] for string in re.findall(_STRING, match["argument"] or ""))
        if match["home"]:
            text = "~/" + text
        use = match["use"] or ""
        if kind != "open":
            yield kind, text
        elif "unlink" in use:
            yield "delete", text
        elif use and "read_" not in use:
            yield "write", text
        elif (use or match["open"] != "Path") and re.search(r"print|console\.log|puts|echo|stdout", code):
            yield "show", text
