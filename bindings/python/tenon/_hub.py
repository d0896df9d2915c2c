"""Finds a model's files: in a folder, or on the Hugging Face Hub through its cache."""

import json
import os
from http import HTTPStatus
from pathlib import Path
from typing import Any

from tenon._errors import Error, InvalidDataError, NotFoundError
from tenon._logs import logger

_WEIGHTS = "model.safetensors"
_INDEX = "model.safetensors.index.json"


class _UnreachableError(NotFoundError):
    """A file is not in the cache, and the Hub could not say whether it exists."""


def read_json_object(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise InvalidDataError(f"{path} is not JSON: {error}") from None
    except RecursionError:
        raise InvalidDataError(f"{path} has brackets nested too deeply") from None
    if not isinstance(content, dict):
        raise InvalidDataError(f"{path} does not hold a JSON object")
    return content


class ModelFiles:
    """A model's folder. For one on the Hub, each file arrives when it is first asked for."""

    def __init__(self, name_or_dir: str | os.PathLike[str], revision: str | None = None) -> None:
        self.name = os.fspath(name_or_dir)
        if not self.name:
            raise NotFoundError("the model's name is empty")
        try:
            self.folder = Path(self.name).expanduser()
        except RuntimeError:
            raise NotFoundError(f"there is no folder {self.name}: its home is unknown") from None
        self._revision = revision
        self.is_remote = not self.folder.exists()
        if not self.is_remote:
            return
        if not isinstance(name_or_dir, str) or self.name.startswith(("/", ".", "~")):
            raise NotFoundError(f"there is no folder {self.name}")

        config = self._download("config.json")
        if config is None:
            raise NotFoundError(f"{self.name} is neither a folder nor a model with a config.json")
        # The cache names a snapshot after its commit. Every other file must come from the same.
        self.folder = config.parent
        self._revision = self.folder.name

    def find(self, filename: str) -> Path | None:
        """The file, or None if the model has none of that name."""
        if self.is_remote:
            return self._download(filename)
        path = self.folder / filename
        return path if path.exists() else None

    def find_optional(self, filename: str) -> Path | None:
        """As `find`, but a cache that another program filled may do without the file."""
        try:
            return self.find(filename)
        except _UnreachableError:
            logger.warning("the Hub is out of reach: assuming %s has no %s", self.name, filename)
            return None

    def download_weights(self) -> None:
        if self.find(_WEIGHTS):
            return
        index = self.find(_INDEX)
        if index is None:
            raise NotFoundError(f"{self.name} has no {_WEIGHTS}; only safetensors are read")
        content = read_json_object(index)
        try:
            shards = sorted(set(content["weight_map"].values()))
        except (KeyError, TypeError, AttributeError) as error:
            raise InvalidDataError(f"{index} has no readable weight_map: {error}") from None
        for shard in shards:
            if not isinstance(shard, str) or Path(shard).name != shard or not self.find(shard):
                raise InvalidDataError(f"{index} names {shard!r}, which {self.name} does not have")

    def _download(self, filename: str) -> Path | None:
        # Imported late, since it takes longer than all the rest of the package.
        import huggingface_hub as hub
        from huggingface_hub import errors

        try:
            if self._revision == self.folder.name:
                known = hub.try_to_load_from_cache(self.name, filename, revision=self._revision)
                if known is not None:  # Anything but a path records that there is no such file.
                    return Path(known) if isinstance(known, str) else None
            return Path(hub.hf_hub_download(self.name, filename, revision=self._revision))
        except errors.RemoteEntryNotFoundError:
            return None
        except errors.GatedRepoError as error:
            raise NotFoundError(
                f"{self.name} is gated: accept its terms on huggingface.co, then set HF_TOKEN"
            ) from error
        except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
            raise NotFoundError(
                f"{self.name} is neither a folder nor a model that you can see on huggingface.co"
            ) from error
        except errors.RevisionNotFoundError as error:
            raise NotFoundError(f"{self.name} has no revision {self._revision}") from error
        except errors.LocalEntryNotFoundError as error:
            response = getattr(error.__cause__, "response", None)
            if response is not None and response.status_code == HTTPStatus.NOT_FOUND:
                return None  # from a mirror, which lacks the Hub's own error codes
            raise _UnreachableError(
                f"{self.name} is not a folder, and its {filename} is not in the cache and could "
                f"not be downloaded: {error.__cause__ or error}"
            ) from error
        except Exception as error:  # The HTTP library's own errors share no base with the Hub's.
            raise Error(f"cannot download {filename} of {self.name}: {error}") from error
