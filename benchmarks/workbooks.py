"""Time and memory to read and check workbooks of 10,000 and 100,000 rows: python benchmarks/workbooks.py"""

import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIZES = (10_000, 100_000)
HEADER = ("Order", "Customer", "Region", "Date", "Jan", "Feb", "Mar", "Total")


def write(path: Path, rows: int) -> None:
    """Eight columns with a formula in each row. The last total is a cent off, which the rules have to find."""
    import xlsxwriter

    chance, sums = random.Random(0), [0, 0, 0]
    with xlsxwriter.Workbook(path) as book:
        sheet, date = book.add_worksheet("Orders"), book.add_format({"num_format": "yyyy-mm-dd"})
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


def measure(path: Path) -> None:
    from rulewright import Artifact, check, load_pack
    from rulewright.media.extract import extract_all

    rules, start = load_pack("office/deliverable"), time.process_time()
    artifact = Artifact.from_path(path)
    (extraction,) = extract_all([artifact])
    read = time.process_time() - start
    verdict = check(None, rules, artifact=artifact)
    whole = time.process_time() - start
    last = len(extraction.tables[0].rows)
    found = {finding.where for result in verdict.results for finding in result.findings}
    if found != {f"{path.name}, Orders!H{last}"}:
        raise SystemExit(f"Expected the one wrong total, and got: {verdict}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps([read, whole, peak / 1e6]))


def main() -> None:
    print(f"{'rows':>8} {'read, s':>8} {'read and check, s':>18} {'peak MB':>8}")
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        for rows in SIZES:
            path = Path(folder) / "orders.xlsx"
            # Each step has a process of its own, so that the peak is that of reading this one file.
            subprocess.run([sys.executable, __file__, str(path), str(rows)], check=True)
            read, whole, peak = json.loads(subprocess.check_output([sys.executable, __file__, str(path)]))
            print(f"{rows:>8,} {read:>8.2f} {whole:>18.2f} {peak:>8.0f}")
            figures.append((read, whole))
    reading, checking = (large / small for small, large in zip(*figures, strict=True))
    print(f"Ten times the rows take {reading:.1f} times as long to read, and {checking:.1f} times to read and check.")


if __name__ == "__main__":
    match sys.argv[1:]:
        case [path, rows]:
            write(Path(path), int(rows))
        case [path]:
            measure(Path(path))
        case _:
            main()
