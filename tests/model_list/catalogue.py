"""The list: each model at a reduced size and at its full size, and how each is exported.

The reduced models keep every kind of layer, and between them cover both of PyTorch's exporters and
opsets from 11 to 20. The full models' inputs are small enough for a simulated device. The
published decoders start with no past, since random keys and values make them magnify rounding.
"""

from dataclasses import dataclass, field
from typing import Any

from model_list.inputs import Clicks, Continuations, Images, Inputs, Sentences, Translations

SIZES = ("reduced", "full")


@dataclass(frozen=True)
class Form:
    """One size of a model."""

    inputs: Inputs
    opset: int
    settings: dict[str, Any] = field(default_factory=dict)  # for the model's builder
    published: str = ""  # the weights' name on the Hugging Face Hub; without one they are seeded
    exporter: str = "torchscript"  # or "dynamo"
    folded: bool = True  # whether the exporter may fold constants and batch norms


@dataclass(frozen=True)
class Model:
    name: str
    title: str
    builder: str  # in `networks`, as module.function
    outputs: tuple[str, ...]
    reduced: Form
    full: Form

    def form(self, size: str) -> Form:
        return {"reduced": self.reduced, "full": self.full}[size]

    def output_names(self, size: str) -> list[str]:
        inputs = self.form(size).inputs
        cache = inputs.cache_names("present") if isinstance(inputs, Continuations) else []
        return [*self.outputs, *cache]


VOCABULARY = 331
SMALL_ENCODER = {
    "vocab_size": VOCABULARY,
    "hidden_size": 48,
    "intermediate_size": 112,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 128,
}
ERNIE_3 = {"use_task_id": True, "task_type_vocab_size": 3, "type_vocab_size": 4}

_MODELS = [
    Model(
        "resnet50",
        "ResNet-50",
        "pretrained.resnet",
        ("logits",),
        Form(
            Images(2, 64, 64, dynamic=("batch",)),
            opset=11,
            settings={
                "embedding_size": 16,
                "hidden_sizes": [32, 64, 96, 128],
                "depths": [2, 1, 2, 1],
                "num_labels": 40,
            },
        ),
        Form(Images(1, 224, 224, dynamic=("batch",)), opset=17, published="microsoft/resnet-50"),
    ),
    Model(
        "bert",
        "BERT-base",
        "pretrained.bert",
        ("logits",),
        Form(Sentences(VOCABULARY, 2, 19), opset=14, settings=SMALL_ENCODER),
        Form(Sentences(30522, 1, 32), opset=17, published="google-bert/bert-base-uncased"),
    ),
    Model(
        "ernie",
        "ERNIE 3.0 base",
        "pretrained.ernie",
        ("last_hidden_state", "pooler_output"),
        Form(
            Sentences(VOCABULARY, 2, 19),
            opset=20,
            settings=SMALL_ENCODER | ERNIE_3,
            exporter="dynamo",
        ),
        Form(
            Sentences(40000, 1, 32),
            opset=14,
            settings={"vocab_size": 40000, "max_position_embeddings": 2048} | ERNIE_3,
        ),
    ),
    Model(
        "gpt2",
        "GPT-2",
        "pretrained.gpt2",
        ("logits",),
        Form(
            Continuations(VOCABULARY, 2, key_heads=4, head_size=12, batch=2, length=7, past=5),
            opset=14,
            settings={
                "vocab_size": VOCABULARY,
                "n_embd": 48,
                "n_layer": 2,
                "n_head": 4,
                "n_positions": 128,
                "bos_token_id": 0,
                "eos_token_id": 0,
                "tie_word_embeddings": False,  # or the last token would mostly choose itself
                "attn_implementation": "eager",
            },
        ),
        Form(
            Continuations(50257, 12, key_heads=12, head_size=64, batch=1, length=24, past=0),
            opset=17,
            published="openai-community/gpt2",
        ),
    ),
    Model(
        "llama",
        "Llama (SmolLM2-135M)",
        "pretrained.llama",
        ("logits",),
        Form(
            Continuations(VOCABULARY, 2, key_heads=2, head_size=12, batch=2, length=7, past=5),
            opset=18,
            settings=SMALL_ENCODER | {"num_key_value_heads": 2},
            exporter="dynamo",
        ),
        Form(
            Continuations(49152, 30, key_heads=3, head_size=64, batch=1, length=24, past=0),
            opset=17,
            published="HuggingFaceTB/SmolLM2-135M-Instruct",
        ),
    ),
    Model(
        "transformer",
        "Transformer (base)",
        "translation.Transformer",
        ("logits",),
        Form(
            Translations(VOCABULARY, 2, source=13, target=9),
            opset=17,
            settings={"vocabulary": VOCABULARY, "width": 48, "heads": 4, "layers": 2},
        ),
        Form(
            Translations(37000, 1, source=32, target=24),
            opset=17,
            settings={"vocabulary": 37000, "width": 512, "heads": 8, "layers": 6},
        ),
    ),
    Model(
        "unet",
        "UNet",
        "segmentation.UNet",
        ("logits",),
        Form(Images(1, 32, 64), opset=13, settings={"width": 4}),
        Form(Images(1, 64, 64), opset=17, settings={"width": 64}),
    ),
    Model(
        "yolov3",
        "YOLOv3",
        "detection.YOLOv3",
        ("boxes", "scores"),
        Form(
            Images(1, 64, 96),
            opset=12,
            settings={"width": 4, "depths": [1, 1, 2, 1, 1], "classes": 5},
            folded=False,
        ),
        Form(
            Images(1, 128, 128),
            opset=17,
            settings={"width": 32, "depths": [1, 2, 8, 8, 4], "classes": 80},
        ),
    ),
    Model(
        "ssd",
        "SSD-ResNet34",
        "detection.SSD",
        ("boxes", "scores", "detected_boxes", "detected_labels", "detected_scores"),
        Form(
            Images(1, 96, 96, dynamic=()),
            opset=12,
            settings={"side": 96, "width": 8, "depths": [1, 2, 2], "classes": 7},
        ),
        Form(
            Images(1, 128, 128, dynamic=()),
            opset=17,
            settings={"side": 128, "width": 64, "depths": [3, 4, 6], "classes": 81},
        ),
    ),
    Model(
        "db",
        "DB (MobileNetV3)",
        "segmentation.DB",
        ("probabilities",),
        Form(
            Images(1, 64, 96),
            opset=14,
            settings={"scale": 0.25, "depths": [2, 2, 2, 2], "width": 32},
            folded=False,
        ),
        Form(
            Images(1, 320, 320),
            opset=14,
            settings={"scale": 0.5, "depths": [3, 3, 6, 3], "width": 96},
            folded=False,
        ),
    ),
    Model(
        "deepfm",
        "DeepFM",
        "recommendation.DeepFM",
        ("probabilities",),
        Form(Clicks(1000, 24), opset=13, settings={"features": 1000, "widths": [40, 40, 40]}),
        Form(
            Clicks(1_000_000, 256),
            opset=17,
            settings={"features": 1_000_000, "widths": [400, 400, 400]},
        ),
    ),
    Model(
        "wide_deep",
        "Wide&Deep",
        "recommendation.WideAndDeep",
        ("probabilities",),
        Form(Clicks(1000, 24), opset=20, settings={"features": 1000, "widths": [64, 32, 16]}),
        Form(
            Clicks(1_000_000, 256),
            opset=17,
            settings={"features": 1_000_000, "widths": [1024, 512, 256]},
        ),
    ),
]
MODELS = {model.name: model for model in _MODELS}
