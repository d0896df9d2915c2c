"""llama.cpp, built for this processor, behind the same calls as tenon.LanguageModel."""

import ctypes
import json
from pathlib import Path

import llama_cpp
import numpy as np

FILE_TYPES = {
    "f16": llama_cpp.LLAMA_FTYPE_MOSTLY_F16,
    "bf16": llama_cpp.LLAMA_FTYPE_MOSTLY_BF16,
    "q8": llama_cpp.LLAMA_FTYPE_MOSTLY_Q8_0,
    "q4": llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0,
}


def require_native_build() -> str:
    """A build for a baseline processor is several times slower, and no fair peer."""
    features = llama_cpp.llama_print_system_info().decode()
    flags = Path("/proc/cpuinfo").read_text().split()
    for flag, feature in [("avx2", "AVX2"), ("avx512f", "AVX512")]:
        if flag in flags and f"{feature} = 1" not in features:
            raise SystemExit(f"llama.cpp was built without {feature}: {features}")
    return features


def read_tensors(folder: Path) -> dict[str, np.ndarray]:
    from safetensors.torch import load_file

    tensors = load_file(folder / "model.safetensors")
    return {name: tensor.float().numpy() for name, tensor in tensors.items()}


def write_f32(folder: Path, path: Path) -> None:
    """Converts a Llama checkpoint, without its tokenizer."""
    import gguf

    config = json.loads((folder / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in read_tensors(folder).items():
        if count := heads.get(name.split(".")[-2]):
            # It rotates neighbouring features, where the checkpoint pairs a head's two halves.
            halves = tensor.reshape(count, 2, -1, tensor.shape[-1])
            tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def gguf_file(folder: Path, weights: str, cache: Path) -> Path:
    """Every format but f32 is made by llama.cpp's own quantiser, with its default choices."""
    path = cache / f"{folder.name}-{llama_cpp.__version__}-{weights}.gguf"
    if path.exists():
        return path
    cache.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    if weights == "f32":
        write_f32(folder, partial)
    else:
        source = gguf_file(folder, "f32", cache)
        settings = llama_cpp.llama_model_quantize_default_params()
        settings.ftype = FILE_TYPES[weights]
        if llama_cpp.llama_model_quantize(bytes(source), bytes(partial), ctypes.byref(settings)):
            raise SystemExit(f"llama.cpp could not make {weights} weights")
    return partial.rename(path)


@llama_cpp.llama_log_callback
def _quiet(level: int, text: bytes, user: object) -> None:
    pass


llama_cpp.llama_log_set(_quiet, None)
llama_cpp.llama_backend_init()


class LlamaCpp:
    """One sequence with an f16 cache, through the C API."""

    def __init__(self, path: Path, threads: int, capacity: int, *, flash_attention: bool) -> None:
        self._model = llama_cpp.llama_model_load_from_file(
            bytes(path), llama_cpp.llama_model_default_params()
        )
        settings = llama_cpp.llama_context_default_params()
        settings.n_ctx = settings.n_batch = capacity
        settings.n_threads = settings.n_threads_batch = threads
        settings.flash_attn_type = int(flash_attention)
        self._context = llama_cpp.llama_init_from_model(self._model, settings)
        vocabulary = llama_cpp.llama_model_get_vocab(self._model)
        self._vocabulary = llama_cpp.llama_vocab_n_tokens(vocabulary)
        self.weight_bytes = llama_cpp.llama_model_size(self._model)

    def close(self) -> None:
        llama_cpp.llama_free(self._context)
        llama_cpp.llama_model_free(self._model)

    def _decode(self, ids: list[int], rows: int) -> np.ndarray:
        tokens = (llama_cpp.llama_token * len(ids))(*ids)
        batch = llama_cpp.llama_batch_get_one(tokens, len(ids))
        if rows > 1:
            batch.logits = (ctypes.c_int8 * rows)(*[1] * rows)
        if llama_cpp.llama_decode(self._context, batch):
            raise SystemExit("llama.cpp could not decode")
        logits = llama_cpp.llama_get_logits(self._context)
        return np.ctypeslib.as_array(logits, (rows, self._vocabulary))

    def feed(self, ids: list[int]) -> np.ndarray:
        """The result is valid until the next call."""
        return self._decode(ids, rows=1)[0]

    def score(self, ids: list[int]) -> np.ndarray:
        return self._decode(ids, rows=len(ids))

    def rewind(self, length: int) -> None:
        llama_cpp.llama_memory_seq_rm(llama_cpp.llama_get_memory(self._context), 0, length, -1)
