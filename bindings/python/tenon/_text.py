"""Between text and tokens: the tokenizer, chat templates, and decoding as tokens arrive."""

import codecs
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NoReturn

import tokenizers

from tenon._errors import InvalidDataError, NotFoundError
from tenon._hub import ModelFiles, read_json_object

_REPLACEMENT = "\N{REPLACEMENT CHARACTER}"


def _find_template(files: ModelFiles, config: dict[str, Any]) -> str | None:
    if path := files.find_optional("chat_template.jinja"):
        try:
            return path.read_text("utf-8-sig")
        except UnicodeDecodeError:
            raise InvalidDataError(f"{path} is not UTF-8") from None
    template = config.get("chat_template")
    if isinstance(template, list) and all(isinstance(entry, dict) for entry in template):
        template = {entry.get("name"): entry.get("template") for entry in template}.get("default")
    if not isinstance(template, str | None):
        raise InvalidDataError(f"{files.name}: chat_template is neither text nor named templates")
    return template


def _render(template: str, variables: dict[str, Any]) -> str:
    """With the settings and helpers that chat templates are written for."""
    import jinja2
    import jinja2.sandbox

    def raise_exception(message: str) -> NoReturn:
        raise jinja2.TemplateError(message)

    # A template comes with the model, so it is not trusted.
    environment = jinja2.sandbox.ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    helpers = {"raise_exception": raise_exception, "strftime_now": datetime.now().strftime}
    try:
        return environment.from_string(template, helpers).render(variables)
    except Exception as error:  # A template can raise anything that its expressions do.
        raise InvalidDataError(f"the chat template failed: {error}; --raw skips it") from None


class Tokenizer:
    def __init__(self, files: ModelFiles) -> None:
        path = files.find("tokenizer.json")
        if path is None:
            raise NotFoundError(f"{files.name} has no tokenizer.json")
        content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
        try:
            self._tokenizer = tokenizers.Tokenizer.from_buffer(content)
        except ValueError as error:
            raise InvalidDataError(f"{path} is not a tokenizer: {error}") from None
        # Some files switch these on, which would change a prompt without a word.
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()

        config_path = files.find_optional("tokenizer_config.json")
        config = read_json_object(config_path) if config_path else {}
        self._special_tokens = {
            name: token.get("content") if isinstance(token, dict) else token
            for name, token in config.items()
            if name.endswith("_token") and isinstance(token, str | dict)
        }
        self.chat_template = _find_template(files, config)

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text).ids)

    def encode_chat(self, question: str, system: str | None) -> list[int]:
        """The conversation up to where the assistant's answer starts."""
        messages = [] if system is None else [{"role": "system", "content": system}]
        messages.append({"role": "user", "content": question})
        variables = {**self._special_tokens, "messages": messages, "add_generation_prompt": True}
        text = _render(self.chat_template or "", variables)
        # The template has written any token that starts a text.
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def end_token(self) -> int | None:
        """An instruct model may end its turn with this, though its config names another."""
        name = self._special_tokens.get("eos_token")
        return self._tokenizer.token_to_id(name) if name else None

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(ids), skip_special_tokens=True))


class TextStream:
    """Turns tokens into text as they arrive, holding back a character until it is whole.

    A token's text depends on what precedes it, as some tokenizers drop a leading space. So each is
    decoded behind the tokens that were shown last.
    """

    def __init__(self, tokenizer: Tokenizer, preceding: Sequence[int]) -> None:
        self._decode = tokenizer.decode
        self._shown = list(preceding)
        self._held: list[int] = []

    def add(self, token: int) -> str:
        self._held.append(token)
        text = self.rest()
        if not text or text.endswith(_REPLACEMENT):
            return ""
        self._shown, self._held = self._held, []
        return text

    def rest(self) -> str:
        """The text that is held back, complete or not."""
        return self._decode(self._shown + self._held)[len(self._decode(self._shown)) :]
