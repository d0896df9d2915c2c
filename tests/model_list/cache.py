"""Where exports are kept: outside the checkout, under a hash of all that decides their contents."""

import ast
import functools
import hashlib
import importlib.metadata
import os
import tempfile
from pathlib import Path

from model_list.catalogue import MODELS

FOLDER = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tenon-dev/models"
SOURCES = Path(__file__).parent
SHARED_SOURCES = ("export.py", "inputs.py", "networks/layers.py", "networks/seeding.py")
PACKAGES = ("numpy", "onnx", "onnxscript", "torch", "transformers")


@functools.cache
def export_path(name: str, size: str) -> Path:
    model = MODELS[name]
    module = model.builder.partition(".")[0]
    sources = [SOURCES / file for file in (*SHARED_SOURCES, f"networks/{module}.py")]
    definition = [
        model.builder,
        model.outputs,
        model.form(size),
        # As trees, so that layout and comments do not count.
        [ast.dump(ast.parse(source.read_text(encoding="utf-8"))) for source in sources],
        [importlib.metadata.version(package) for package in PACKAGES],
    ]
    digest = hashlib.sha256(repr(definition).encode()).hexdigest()
    return FOLDER / f"{name}-{size}-{digest[:12]}.onnx"


def onnx_file(name: str, size: str) -> Path:
    """Exports the model if it has to. A file appears only once it has passed its checks."""
    path = export_path(name, size)
    if not path.exists():
        from model_list.export import export

        FOLDER.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
            unchecked = Path(scratch) / path.name
            export(MODELS[name], size, unchecked)
            unchecked.replace(path)
    return path
