"""Object detectors with their box decoding: YOLOv3, and SSD with non-maximum suppression."""

import functools
import itertools
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from model_list.networks.layers import Residual, convolution, upsample

darknet = functools.partial(convolution, activation=lambda: nn.LeakyReLU(0.1))


class YOLOHead(nn.Module):
    def __init__(self, width: int, classes: int, stride: int, anchors: list[list[int]]) -> None:
        super().__init__()
        self.stride = stride
        self.shape = [len(anchors), 5 + classes]
        self.register_buffer("anchors", torch.tensor(anchors).float().view(-1, 1, 1, 2))
        self.predict = nn.Sequential(
            darknet(width, 2 * width, 3), nn.Conv2d(2 * width, len(anchors) * (5 + classes), 1)
        )

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Boxes as centres and sizes in pixels, and a score for each class."""
        batch, _, rows, columns = x.shape
        x = self.predict(x).view(batch, *self.shape, rows, columns).permute(0, 1, 3, 4, 2)
        row, column = torch.meshgrid(torch.arange(rows), torch.arange(columns), indexing="ij")
        centres = (x[..., :2].sigmoid() + torch.stack([column, row], dim=-1).float()) * self.stride
        sizes = x[..., 2:4].exp() * self.anchors
        scores = x[..., 4:5].sigmoid() * x[..., 5:].sigmoid()
        return torch.cat([centres, sizes], dim=-1).flatten(1, 3), scores.flatten(1, 3)


# By stride, coarsest first: the widths and heights that YOLOv3 uses for COCO.
YOLO_ANCHORS = {
    32: [[116, 90], [156, 198], [373, 326]],
    16: [[30, 61], [62, 45], [59, 119]],
    8: [[10, 13], [16, 30], [33, 23]],
}


class YOLOv3(nn.Module):
    def __init__(self, width: int, depths: list[int], classes: int) -> None:
        super().__init__()
        self.stem = darknet(3, width, 3)
        self.stages = nn.ModuleList()
        for depth in depths:
            wide = 2 * width
            blocks = (
                Residual(darknet(wide, width, 1), darknet(width, wide, 3)) for _ in range(depth)
            )
            self.stages.append(nn.Sequential(darknet(width, wide, 3, 2), *blocks))
            width = wide

        self.routes = nn.ModuleList()
        self.necks = nn.ModuleList()
        self.heads = nn.ModuleList()
        for stride, anchors in YOLO_ANCHORS.items():
            wide, width = width, width // 2
            inputs = wide
            if self.necks:
                self.routes.append(darknet(wide, width, 1))
                inputs += width
            neck = nn.Sequential(darknet(inputs, width, 1))
            for _ in range(2):
                neck.extend([darknet(width, wide, 3), darknet(wide, width, 1)])
            self.necks.append(neck)
            self.heads.append(YOLOHead(width, classes, stride, anchors))

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        x = self.stem(pixels)
        features = []
        for stage in self.stages:
            x = stage(x)
            features.append(x)
        levels = [self.necks[0](features.pop())]
        for route, neck in zip(self.routes, self.necks[1:], strict=True):
            levels.append(neck(torch.cat([upsample(route(levels[-1]), 2), features.pop()], dim=1)))
        predictions = [head(level) for head, level in zip(self.heads, levels, strict=True)]
        return tuple(torch.cat(parts, dim=1) for parts in zip(*predictions, strict=True))


def overlaps(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Intersection over union, of boxes given by two corners."""
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = sides.clip(min=0).prod(-1)
    return shared / ((box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(-1) - shared)


class NonMaxSuppression(torch.autograd.Function):
    """ONNX's operator for one image. It gives rows of an image, a class and a box."""

    MOST_FOR_A_CLASS = 20
    MOST_OVERLAP = 0.5
    LEAST_SCORE = 0.05

    @classmethod
    def forward(cls, _: Any, boxes: Tensor, scores: Tensor) -> Tensor:
        [corners] = boxes.detach().numpy()
        selected = []
        for label, row in enumerate(scores.detach().numpy()[0]):
            waiting = np.argsort(-row, kind="stable")[: (row > cls.LEAST_SCORE).sum()]
            for _ in range(cls.MOST_FOR_A_CLASS):
                if waiting.size:
                    best = waiting[0]
                    selected.append([0, label, best])
                    waiting = waiting[overlaps(corners[best], corners[waiting]) <= cls.MOST_OVERLAP]
        return torch.from_numpy(np.array(selected))

    @classmethod
    def symbolic(cls, graph: Any, boxes: Any, scores: Any) -> Any:
        limits = (cls.MOST_FOR_A_CLASS, cls.MOST_OVERLAP, cls.LEAST_SCORE)
        constants = [graph.op("Constant", value_t=torch.tensor([limit])) for limit in limits]
        selected = graph.op("NonMaxSuppression", boxes, scores, *constants)
        return selected.setType(boxes.type().with_dtype(torch.int64).with_sizes([None, 3]))


def basic_block(inputs: int, outputs: int, stride: int) -> nn.Module:
    shortcut = None
    if (inputs, stride) != (outputs, 1):
        shortcut = convolution(inputs, outputs, 1, stride, activation=nn.Identity)
    first = convolution(inputs, outputs, 3, stride)
    second = convolution(outputs, outputs, 3, activation=nn.Identity)
    return nn.Sequential(Residual(first, second, shortcut=shortcut), nn.ReLU())


# For each feature map, the aspect ratios of its default boxes beside the two squares.
SSD_RATIOS = [[2], [2, 3], [2, 3], [2, 3], [2], [2]]
# The boxes' sides, as shares of the image's.
SSD_SCALES = [0.07, 0.15, 0.33, 0.51, 0.69, 0.87, 1.05]


def default_boxes(cells: int) -> Tensor:
    """As centres and sizes, from a first feature map with `cells` on a side."""
    boxes = []
    for ratios, (scale, larger) in zip(SSD_RATIOS, itertools.pairwise(SSD_SCALES), strict=True):
        sizes = [[scale] * 2, [(scale * larger) ** 0.5] * 2]
        sizes += [[scale * r**sign, scale / r**sign] for r in ratios for sign in (0.5, -0.5)]
        centres = [(cell + 0.5) / cells for cell in range(cells)]
        boxes += [[x, y, *size] for size in sizes for y in centres for x in centres]
        cells = (cells + 1) // 2
    return torch.tensor(boxes)


class SSD(nn.Module):
    """On the first three stages of ResNet-34, the last of them without its stride."""

    MOST_DETECTIONS = 100
    CENTRE_SCALE = 0.1
    SIZE_SCALE = 0.2

    def __init__(self, side: int, width: int, depths: list[int], classes: int) -> None:
        super().__init__()
        self.classes = classes
        backbone = nn.Sequential(convolution(3, width, 7, 2), nn.MaxPool2d(3, 2, 1))
        inputs = width
        for stage, (depth, stride) in enumerate(zip(depths, (1, 2, 1), strict=True)):
            for block in range(depth):
                backbone.append(basic_block(inputs, width << stage, stride if block == 0 else 1))
                inputs = width << stage

        widths = [width * factor for factor in (4, 8, 8, 4, 4, 4)]
        self.stages = nn.ModuleList([backbone])
        for inputs, outputs in itertools.pairwise(widths):
            narrow = nn.Conv2d(inputs, outputs // 2, 1)
            strided = nn.Conv2d(outputs // 2, outputs, 3, 2, 1)
            for layer in (narrow, strided):
                # No norm follows, so the weights make up for what the ReLU takes.
                layer.seeded_deviation = (2 / layer.weight[0].numel()) ** 0.5
            self.stages.append(nn.Sequential(narrow, nn.ReLU(), strided, nn.ReLU()))

        def heads(values: int) -> nn.ModuleList:
            return nn.ModuleList(
                nn.Conv2d(channels, (2 + 2 * len(ratios)) * values, 3, 1, 1)
                for channels, ratios in zip(widths, SSD_RATIOS, strict=True)
            )

        self.locate = heads(4)
        self.classify = heads(classes)
        for head in self.classify:
            # Flat scores would hardly depend on the logits.
            head.seeded_deviation = 2 * head.weight[0].numel() ** -0.5
        self.register_buffer("defaults", default_boxes(side // 8))

    def decode(self, offsets: Tensor) -> Tensor:
        """Gives each box's two corners."""
        centres, sizes = self.defaults[:, :2], self.defaults[:, 2:]
        centres = offsets[..., :2] * self.CENTRE_SCALE * sizes + centres
        sizes = (offsets[..., 2:] * self.SIZE_SCALE).exp() * sizes
        return torch.cat([centres - 0.5 * sizes, centres + 0.5 * sizes], dim=-1)

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        """Every box with its scores, and then the best of those that suppression leaves."""
        offsets, logits = [], []
        for stage, locate, classify in zip(self.stages, self.locate, self.classify, strict=True):
            x = stage(x)
            offsets.append(locate(x).view(1, 4, -1))
            logits.append(classify(x).view(1, self.classes, -1))
        boxes = self.decode(torch.cat(offsets, dim=2).transpose(1, 2))
        # Class 0 is the background.
        scores = torch.cat(logits, dim=2).transpose(1, 2).softmax(-1).transpose(1, 2)[:, 1:]

        selected = NonMaxSuppression.apply(boxes, scores)
        labels, places = selected[:, 1], selected[:, 2]
        ranked, order = scores[0][labels, places].sort(descending=True)
        best = order[: self.MOST_DETECTIONS]
        detected = (boxes[0][places[best]], labels[best] + 1, ranked[: self.MOST_DETECTIONS])
        return (boxes, scores, *detected)
