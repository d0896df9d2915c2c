import re

import tenon.torch


def test_the_first_sample_trains(root, capsys):
    sample = re.search(r"```python\n(.*?)```", (root / "docs/pytorch.md").read_text(), re.DOTALL)
    exec(sample[1], {})
    assert float(capsys.readouterr().out) < 0.1


def test_every_member_is_listed(root):
    page = (root / "docs/pytorch.md").read_text()
    assert [name for name in tenon.torch.__all__ if not re.search(rf"\b{name}\b", page)] == []
