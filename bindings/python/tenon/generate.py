"""The `tenon generate` command."""

import argparse
import logging
import os
import re
import secrets
import signal
import sys
import time
from collections.abc import Callable, Collection, Iterator
from types import FrameType

import tenon
from tenon._hub import ModelFiles
from tenon._logs import logger
from tenon._ranks import Ranks
from tenon._text import TextStream, Tokenizer

_PROGRAM = "tenon generate"
# What could steer a terminal or reorder a line, or is a byte that is not UTF-8.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\udc80-\udcff]"
)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text} is not a positive integer")
    return int(text)


def _name(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("the value is empty")
    return text


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=_PROGRAM,
        allow_abbrev=False,  # or a later flag could make a script's abbreviation ambiguous
        description="Writes a language model's answer or continuation to stdout, and its speed to "
        "stderr. A model with a chat template takes the prompt as a user's message.",
    )
    add = parser.add_argument
    add("prompt", metavar="PROMPT", help="the text, or - to read it from stdin")
    models = "a Hugging Face name, or a folder"
    add("--model", type=_name, required=True, metavar="NAME_OR_DIR", help=models)
    add("--revision", type=_name, help="a branch, tag or commit of the named model")
    add("--max-tokens", type=_positive, default=256, metavar="N", help="256 by default")
    add("--echo", action="store_true", help="write the prompt too")
    form = parser.add_mutually_exclusive_group().add_argument
    form("--raw", action="store_true", help="continue the prompt, without the chat template")
    form("--system", metavar="TEXT", help="a system message, for a model with a chat template")

    add = parser.add_argument_group("device").add_argument
    add("--device", type=_name, metavar="D", help="such as cpu or opencl:1; by default the best")
    add("--threads", type=_positive, metavar="N", help="for the cpu device; by default all")
    add("--weights", default="f32", metavar="TYPE", help="f32 (the default), f16, bf16, q8 or q4")
    add("--cache", default="f32", metavar="TYPE", help="the KV cache: f32 (the default) or f16")
    add("--fallback", action="store_true", help="run on the host what the device lacks")
    add("--tensor-parallel", action="store_true", help="divide the model among mpirun's ranks")

    add = parser.add_argument_group(
        "sampling", "With none of these, each token is the likeliest."
    ).add_argument
    add("--temperature", type=float, metavar="T", help="1 by default; 0 takes the likeliest")
    add("--top-k", type=int, metavar="K", help="draw only from the K likeliest tokens")
    add("--top-p", type=float, metavar="P", help="draw only from the likeliest that add up to P")
    add("--seed", type=int, help="by default a new one, which is reported")
    return parser


def _printable(text: str) -> str:
    def escape(match: re.Match[str]) -> str:
        return "".join(f"\\x{byte:02x}" for byte in match[0].encode(errors="surrogateescape"))

    return _UNPRINTABLE.sub(escape, text)


def _report(message: str) -> None:
    # In a locale that is not UTF-8, the bytes of a path have come in undecoded.
    text = message.encode(errors="surrogateescape").decode(errors="surrogateescape")
    sys.stderr.buffer.write(f"{_printable(text)}\n".encode())
    sys.stderr.buffer.flush()


class _LogReporter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _report(f"{_PROGRAM}: {record.getMessage()}")


def _write(text: str) -> None:
    """A pipe or a file gets exactly what the model wrote."""
    shown = _printable(text.replace("\r", "")) if sys.stdout.isatty() else text
    sys.stdout.buffer.write(shown.encode())
    sys.stdout.buffer.flush()


def _on_ctrl_c(action: Callable[[int, FrameType | None], object] | signal.Handlers) -> None:
    """A command that a shell started in the background goes on ignoring it."""
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, action)


def _make_sampler(arguments: argparse.Namespace) -> tuple[tenon.Sampler, int | None]:
    """Also gives the seed, if it matters and the user did not choose it."""
    names = ("temperature", "top_k", "top_p", "seed")
    given = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    if not given:
        return tenon.Sampler(temperature=0), None
    seed = given.pop("seed", secrets.randbits(32))
    sampler = tenon.Sampler(seed=seed, **given)
    return sampler, seed if arguments.seed is None and arguments.temperature != 0 else None


def _decode(raw: bytes, what: str) -> str:
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise tenon.InvalidArgumentError(f"{what} is not UTF-8, at byte {error.start}") from None


def _decode_options(arguments: argparse.Namespace) -> None:
    """Reads the options that are text as UTF-8. A folder's name may be any bytes."""
    for name in ("system", "revision", "device", "weights", "cache"):
        if (value := getattr(arguments, name)) is not None:
            setattr(arguments, name, _decode(os.fsencode(value), f"--{name}"))


def _read_prompt(argument: str, ranks: Ranks) -> str:
    raw = sys.stdin.buffer.read() if argument == "-" and ranks.is_first else os.fsencode(argument)
    # To a model, a carriage return is one more token, which a file from Windows does not mean.
    prompt = _decode(ranks.bytes_of_first(raw), "the prompt").replace("\r\n", "\n")
    if not prompt:
        raise tenon.InvalidArgumentError("the prompt is empty")
    return prompt


def _token_limit(wanted: int, prompt_length: int, context: int) -> int:
    if prompt_length > context:
        raise tenon.InvalidArgumentError(
            f"the prompt has {prompt_length} tokens, and the model's context holds {context}"
        )
    # The last token is never fed, so it needs no room.
    return min(wanted, context - prompt_length + 1)


class _Generation:
    """Draws tokens from a sequence, and times the model's part of that."""

    def __init__(self, sequence: tenon.Sequence, sampler: tenon.Sampler, ranks: Ranks) -> None:
        self._sequence = sequence
        self._ranks = ranks
        self._sampler = sampler
        self._fed = {"prompt": 0, "decoding": 0}
        self._seconds = {"prompt": 0.0, "decoding": 0.0}

    def tokens(self, prompt: list[int], limit: int, end_tokens: Collection[int]) -> Iterator[int]:
        for count in range(limit):
            token = self._next(prompt, "decoding" if count else "prompt")
            if token in end_tokens:
                return
            yield token
            prompt = [token]

    def rates(self) -> str:
        return "; ".join(
            f"{phase}: {count} tokens, {count / self._seconds[phase]:.1f} tokens/s"
            for phase, count in self._fed.items()
            if count
        )

    def _next(self, ids: list[int], phase: str) -> int:
        start = time.perf_counter()
        logits = self._sequence.feed(ids)
        token = self._ranks.number_of_first(self._sampler.sample(logits))
        self._seconds[phase] += time.perf_counter() - start
        self._fed[phase] += len(ids)
        return token


def _generate(arguments: argparse.Namespace, sampler: tenon.Sampler, new_seed: int | None) -> None:
    _decode_options(arguments)
    ranks = Ranks(arguments.tensor_parallel)
    report = _report if ranks.is_first else lambda _: None
    write = _write if ranks.is_first else lambda _: None
    if new_seed is not None:
        report(f"sampling with --seed {new_seed}")
    prompt = _read_prompt(arguments.prompt, ranks)
    device, communicator = ranks.open_device(
        arguments.device, arguments.threads, arguments.fallback
    )

    # The model comes first, since its loader can say what a wrong file or folder is.
    model = tenon.LanguageModel(
        arguments.model,
        device,
        arguments.weights,
        revision=arguments.revision,
        communicator=communicator,
    )
    tokenizer = Tokenizer(ModelFiles(arguments.model, arguments.revision))
    is_chat = bool(tokenizer.chat_template) and not arguments.raw
    if arguments.system is not None and not is_chat:
        raise tenon.InvalidArgumentError(f"{arguments.model} has no chat template for --system")
    ids = tokenizer.encode_chat(prompt, arguments.system) if is_chat else tokenizer.encode(prompt)

    limit = _token_limit(arguments.max_tokens, len(ids), model.context)
    sequence = model.sequence(cache=arguments.cache, capacity=len(ids) + limit - 1)
    end_tokens = set(model.end_tokens)
    if is_chat and (end_of_turn := tokenizer.end_token()) is not None:
        end_tokens.add(end_of_turn)
    form = ", as a chat (--raw continues the prompt instead)" if is_chat else ""
    report(f"{arguments.model} on {ranks.describe(device)}, {arguments.weights} weights{form}")

    generation = _Generation(sequence, sampler, ranks)
    stream = TextStream(tokenizer, [] if is_chat else ids)
    count = 0
    if arguments.echo:
        write(f"{prompt}\n" if is_chat else prompt)
    try:
        _on_ctrl_c(signal.default_int_handler)  # so that the line is ended
        for token in generation.tokens(ids, limit, end_tokens):
            write(stream.add(token))
            count += 1
    finally:
        _on_ctrl_c(signal.SIG_DFL)
        write(stream.rest() + "\n")

    if count == arguments.max_tokens:
        report(f"stopped at --max-tokens {count}")
    elif count == limit:
        report(f"stopped: the model's context of {model.context} tokens is full")
    report(generation.rates())


def main() -> int:
    """Exits with 1 for a failure, 2 for bad usage, and as a shell reports SIGPIPE."""
    # Python would act on it only once a model had loaded.
    _on_ctrl_c(signal.SIG_DFL)
    parser = _parser()
    arguments = parser.parse_args()
    logger.addHandler(_LogReporter())
    try:
        sampler, new_seed = _make_sampler(arguments)
    except tenon.InvalidArgumentError as error:
        parser.error(str(error))

    try:
        _generate(arguments, sampler, new_seed)
    except KeyboardInterrupt:
        # A shell stops its script only if the command died of the signal.
        _on_ctrl_c(signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    except BrokenPipeError:
        _discard_output()
        return 128 + signal.SIGPIPE
    except (tenon.Error, OSError) as error:
        _discard_output()
        _report(f"{_PROGRAM}: {error}")
        return 1
    return 0


def _discard_output() -> None:
    """Python flushes stdout as it exits, and would report a failed write a second time."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


if __name__ == "__main__":
    sys.exit(main())
