import re


def test_the_examples_of_the_manual_run(root, run_python):
    text = (root / "docs/python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    # The others need a model's files.
    offline = [code for code in examples if not re.search("LanguageModel|InferenceSession", code)]
    outputs = [run_python(example) for example in offline]
    assert outputs[-1].startswith("[12. 12.]")
