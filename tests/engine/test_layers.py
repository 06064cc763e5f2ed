import subprocess
import sys
from pathlib import Path

# import-linter's own command cannot see an editable install that is spread over folders until it has been imported.
LINT = "import rulewright, sys; from importlinter.cli import lint_imports; sys.exit(lint_imports(no_cache=True))"


def test_imports_point_down_the_layers():
    done = subprocess.run([sys.executable, "-c", LINT], cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "1 kept" in done.stdout
