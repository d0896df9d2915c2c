"""The driver that `tenon new-driver` writes, under a published model."""


def test_gpt2_gives_the_text_that_cpu_gives(vendor):
    generate = ["tenon", "generate", "--model", "openai-community/gpt2", "--temperature", "0"]
    generate += ["--max-tokens", "16", "The capital of France is"]
    expected = vendor(*generate, "--device", "cpu").stdout
    assert len(expected.split()) > 8
    assert vendor(*generate, "--device", "acme", "--fallback").stdout == expected
