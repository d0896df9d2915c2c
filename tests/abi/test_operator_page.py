import subprocess
import sys


def test_the_operator_page_is_current(root, tmp_path):
    tool = root / "tools/describe_operators.py"
    page = tmp_path / "operators.md"
    subprocess.check_call([sys.executable, tool, "page", page, *root.glob("api/schemas/*.toml")])
    assert (root / "docs/operators.md").read_text() == page.read_text(), (
        "docs/operators.md is stale; its first lines say how to regenerate it"
    )
