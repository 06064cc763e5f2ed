"""Time and memory to check large files with office/deliverable: python benchmarks/workbooks.py [--limits]

Workbooks have 10,000 and 100,000 rows. With --limits, a CSV of short cells and a Word file of small runs are as large
as the limits allow, and a tenth of that.
"""

import io
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

WORKBOOKS = [("orders.xlsx", 10_000), ("orders.xlsx", 100_000)]
LIMITS = [("flags.csv", 1_300_000), ("flags.csv", 13_000_000), ("runs.docx", 1_100_000), ("runs.docx", 11_000_000)]
HEADER = ("Order", "Customer", "Region", "Date", "Jan", "Feb", "Mar", "Total")


def write(path: Path, rows: int) -> None:
    """Eight columns with a formula in each row. The last total is a cent off, which the rules have to find."""
    import xlsxwriter

    chance = random.Random(0)
    sums = [0, 0, 0]
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet("Orders")
        date = book.add_format({"num_format": "yyyy-mm-dd"})
        sheet.write_row(0, 0, HEADER)
        for row in range(1, rows + 1):
            cents = [chance.randint(1, 999_999) for _ in sums]
            sums = [total + each for total, each in zip(sums, cents, strict=True)]
            sheet.write_row(
                row, 0, (f"SO-{row}", f"Customer {chance.randrange(rows)}", chance.choice(("North", "South")))
            )
            sheet.write_number(row, 3, 46_000 + chance.randrange(365), date)
            sheet.write_row(row, 4, [each / 100 for each in cents])
            sheet.write_formula(row, 7, f"=SUM(E{row + 1}:G{row + 1})", None, sum(cents) / 100)
        sheet.write(rows + 1, 0, "Total")
        sheet.write_row(rows + 1, 4, [each / 100 for each in (*sums, sum(sums) + 1)])


def short_cells(rows: int) -> bytes:
    return b"a,b\n" + b"1,1\n" * rows + b"Total,%d\n" % rows


def small_runs(runs: int) -> bytes:
    """One paragraph, with a run for each character."""
    import docx

    docx.Document().save(empty := io.BytesIO())
    paragraph = b"<w:body><w:p>" + b"<w:r><w:t>a</w:t></w:r><w:r><w:t> </w:t></w:r>" * (runs // 2) + b"</w:p>"
    with zipfile.ZipFile(empty) as source, zipfile.ZipFile(filled := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"<w:body>", paragraph))
    return filled.getvalue()


def measure(path: Path) -> None:
    from rulewright import Artifact, check, load_pack
    from rulewright.media._extract import extract_all

    rules = load_pack("office/deliverable")
    start = processor_time()
    artifact = Artifact.from_path(path)
    (extraction,) = extract_all([artifact])
    read = processor_time() - start
    verdict = check(None, rules, artifact=artifact)
    whole = processor_time() - start
    found = {finding.where for result in verdict.results for finding in result.findings}
    expected = {f"{path.name}, Orders!H{len(extraction.tables[0].rows)}"} if path.suffix == ".xlsx" else set()
    if found != expected or extraction.gaps or verdict.passed == bool(expected):
        raise SystemExit(f"Expected findings at {expected}, and got: {verdict}")
    peak = sum(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(json.dumps([read, whole, peak / (1 << 20 if sys.platform == "darwin" else 1 << 10)]))


def processor_time() -> float:
    """With that of the process that calculates formulas."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def main(files: list[tuple[str, int]]) -> None:
    print("| File | Rows or runs | Read | Read and check | Peak memory |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for name, size in files:
            path = Path(folder) / name
            # Each step has a process of its own, so that the peak is that of reading this one file.
            subprocess.run([sys.executable, __file__, str(path), str(size)], check=True)
            read, whole, peak = json.loads(subprocess.check_output([sys.executable, __file__, str(path)]))
            print(f"| {name} | {size:,} | {read:.1f} s | {whole:.1f} s | {peak:,.0f} MiB |", flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            main(WORKBOOKS)
        case ["--limits"]:
            main(LIMITS)
        case [path, size] if path.endswith(".xlsx"):
            write(Path(path), int(size))
        case [path, size]:
            make = short_cells if path.endswith(".csv") else small_runs
            Path(path).write_bytes(make(int(size)))
        case [path]:
            measure(Path(path))
