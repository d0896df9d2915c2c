"""SmolLM2-135M in each format of weights, beside llama.cpp. Both keep an f16 cache."""

import functools
import json
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
import tokenizers
from huggingface_hub import snapshot_download
from paired import repeated, verdict

import tenon
from model_list.cache import FOLDER
from peers.llama_cpp_peer import LlamaCpp, gguf_file, require_native_build
from peers.machine import Work, threads
from peers.race import race

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
FORMATS = ["f32", "f16", "bf16", "q8", "q4"]
PROMPT = 128
LONG_CONTEXT = 2048
WINDOW = 256  # of the text that perplexity is measured on
WINDOWS = 24
CHECKED_CALLS = 8
# The mean divergence, in nats a token, up to which two runtimes count as running the same model.
# Each rounds the weights its own way.
MOST_DIVERGENCE = {"f32": 1e-4, "f16": 1e-3, "bf16": 1e-3, "q8": 0.02, "q4": 0.5}


@functools.cache
def folder() -> Path:
    return Path(snapshot_download(NAME, allow_patterns=["*.json", "model.safetensors"]))


def gguf(weights: str) -> Path:
    return gguf_file(folder(), weights, FOLDER / "gguf")


@functools.cache
def windows() -> np.ndarray:
    """Evenly spaced pieces of the Python language reference, which comes with Python."""
    tokenizer = tokenizers.Tokenizer.from_file(str(folder() / "tokenizer.json"))
    text = " ".join(" ".join(dict.fromkeys(topics.values())).split())
    ids = np.array(tokenizer.encode(text).ids)
    starts = np.linspace(0, len(ids) - WINDOW, WINDOWS, dtype=int)
    return np.stack([ids[start : start + WINDOW] for start in starts])


def log_softmax(logits: np.ndarray) -> np.ndarray:
    logits = logits - logits.max(-1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(-1, keepdims=True))


def log_probabilities(model: Any, ids: np.ndarray) -> np.ndarray:
    model.rewind(0)
    return log_softmax(model.score(ids.tolist()))


def timed_results(model: Any, context: int, count: int) -> np.ndarray:
    """What the calls that are timed give for several pieces of text, once `feeding` has run."""
    ids = windows().ravel().tolist()
    rows = []
    for start in range(context, context + CHECKED_CALLS * count, count):
        model.rewind(context)
        rows.append(log_softmax(model.feed(ids[start : start + count])))
    return np.stack(rows)


def require_agreement(what: str, weights: str, found: np.ndarray, expected: np.ndarray) -> None:
    divergence = (np.exp(expected) * (expected - found)).sum(-1).mean()
    if not divergence <= MOST_DIVERGENCE[weights]:
        raise SystemExit(f"{what}: the outputs diverge by {divergence:.1e}, so no time would count")


def prompt_work(tokens: int) -> Work:
    """The products that the last token's logits need. Attention is credited for its lower half."""
    config = json.loads((folder() / "config.json").read_text())
    hidden, layers = config["hidden_size"], config["num_hidden_layers"]
    qkv = hidden * (hidden + 2 * key_features(config))
    rest = hidden * (hidden + 3 * config["intermediate_size"]) + hidden * tokens
    last = rest + hidden * config["vocab_size"]
    return Work(flops=2 * (tokens * (layers * qkv + (layers - 1) * rest) + last))


def key_features(config: dict) -> int:
    return config["hidden_size"] // config["num_attention_heads"] * config["num_key_value_heads"]


def decoding_work(model: tenon.LanguageModel, context: int) -> Work:
    config = json.loads((folder() / "config.json").read_text())
    cached = 2 * config["num_hidden_layers"] * key_features(config) * context
    return Work(bytes=model.query("weight_bytes") + 2 * cached)


def feeding(model: Any, context: int, count: int) -> Any:
    """A round that feeds `count` tokens after `context`, which it makes now."""
    ids = windows().ravel().tolist()
    model.rewind(0)
    if context:
        model.feed(ids[:context])
    tokens = ids[context : context + count]

    def feed() -> None:
        model.rewind(context)
        model.feed(tokens)

    return repeated(feed)


def speed(chosen: str = "") -> None:
    print(require_native_build())
    for weights in chosen.split() or FORMATS:
        ours = tenon.LanguageModel(folder(), "cpu", weights, cache="f16", capacity=LONG_CONTEXT)
        theirs = [
            LlamaCpp(gguf(weights), threads(), LONG_CONTEXT, flash_attention=flash)
            for flash in (False, True)
        ]
        decoding_target = 1.1 if weights == "f32" else 1.3
        for what, context, count, work, target in [
            (f"prompt of {PROMPT}", 0, PROMPT, prompt_work(PROMPT), 1.3),
            ("decoding", PROMPT - 1, 1, decoding_work(ours, PROMPT), decoding_target),
            ("decoding token 2,048", LONG_CONTEXT - 1, 1, decoding_work(ours, LONG_CONTEXT), 1.1),
        ]:
            peers = {"llama.cpp": [feeding(peer, context, count) for peer in theirs]}
            title = f"SmolLM2-135M in {weights}, {what}"
            our_round = feeding(ours, context, count)
            found = timed_results(ours, context, count)
            for peer in theirs:
                require_agreement(title, weights, found, timed_results(peer, context, count))
            race(title, our_round, peers, work, target=target)
        for peer in theirs:
            peer.close()


def losses(model: Any) -> np.ndarray:
    """The mean of each window."""
    rows = np.arange(WINDOW - 1)
    return np.array([-log_probabilities(model, ids)[rows, ids[1:]].mean() for ids in windows()])


def perplexity(chosen: str = "") -> None:
    exact = losses(tenon.LanguageModel(folder(), "cpu", "f32", cache="f16"))
    print(f"perplexity on {windows().size:,} tokens: {np.exp(exact.mean()):.3f} in f32")
    for weights in chosen.split() or ["q8", "q4"]:
        ours = tenon.LanguageModel(folder(), "cpu", weights, cache="f16")
        theirs = LlamaCpp(gguf(weights), threads(), WINDOW, flash_attention=False)
        found, expected = losses(ours), losses(theirs)
        bits = [
            8 * size / ours.query("parameters")
            for size in (ours.query("weight_bytes"), theirs.weight_bytes)
        ]
        change = np.exp((found - expected).mean())
        error = (found - expected).std(ddof=1) / np.sqrt(WINDOWS)
        print(
            f"  {weights}: {np.exp(found.mean()):.3f} at {bits[0]:.3f} bits a weight; "
            f"llama.cpp {np.exp(expected.mean()):.3f} at {bits[1]:.3f}; "
            f"ratio {change:.3f} +- {2 * error:.3f}; target at most 1.01 with no more bits "
            f"{verdict(change <= 1.01 and bits[0] <= bits[1])}"
        )
        theirs.close()
