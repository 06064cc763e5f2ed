import os

import pytest

NLI_MODEL = os.environ.get("RULEWRIGHT_TEST_NLI_MODEL", "")

needs_model = pytest.mark.skipif(
    not NLI_MODEL, reason="needs the nli extra, and RULEWRIGHT_TEST_NLI_MODEL set to an NLI model's name or folder"
)
