"""Calls of Paddle's Python interface, which between them reach every kernel that is not random.

A case is an expression. Each free name in it is a tensor of `TENSORS`.
"""

import numpy as np

_random = np.random.default_rng(0)


def _normal(*shape):
    return _random.standard_normal(shape).astype(np.float32)


def _unit(*shape):
    return _random.uniform(0.05, 0.95, shape).astype(np.float32)


TENSORS = {
    "x": _normal(2, 3, 4),
    "y": _normal(2, 3, 4),
    "wide": 4 * _normal(5, 16),
    "u": _unit(2, 3, 4),
    "w": _unit(2, 3, 4),
    "v": _normal(4),
    "three": _normal(3),
    "column": _unit(3, 1),
    "m": _normal(3, 4),
    "n": _normal(4, 5),
    "five": _normal(5),
    "stacked": _normal(2, 4, 5),
    "s": _unit(),
    "empty": _normal(0, 4),
    "tied": np.array([[1, 2, 2, 0], [-1, 0, 1, 1], [3, 3, 3, -1]], np.float32),
    "other": np.array([[1, 0, 2, 0], [1, 0, -1, 1], [2, 3, 4, -1]], np.float32),
    "special": np.array([0, 1, np.inf, -np.inf, np.nan], np.float32),
    "line": _normal(2, 4, 9),
    "image": _normal(2, 4, 9, 8),
    "last": _normal(2, 9, 8, 4),
    "volume": _normal(2, 4, 5, 6, 4),
    "taps": _normal(6, 4, 3),
    "kernel": _normal(6, 4, 3, 2),
    "halves": _normal(6, 2, 3, 3),
    "single": _normal(8, 1, 3, 3),
    "cube": _normal(3, 4, 2, 3, 2),
    "back": _normal(4, 3, 3, 2),
    "back_single": _normal(4, 1, 3, 3),
    "back_cube": _normal(4, 2, 2, 3, 2),
    "six": _normal(6),
    "gain": _unit(4),
    "i": np.array([[7, -7, 7, -7], [0, 5, 9, 2**40]], np.int64),
    "j": np.array([2, 2, -2, -3], np.int64),
    "small": np.array([[100, -3], [100, 7]], np.int32),
    "ids": np.array([[1, 1, 2], [0, 2, 1]], np.int64),
    "picks": np.array([2, 0, 2], np.int64),
    "distinct": np.array([2, 0], np.int32),
    "pairs": np.array([[1, 2], [0, 0], [1, 2]], np.int64),
    "places": np.array([[3, 0], [1, 1], [2, 0]], np.int64),
    "labels": np.array([3, -100, 0], np.int64),
    "mask": _random.random((2, 3, 4)) > 0.5,
    "flags": np.array([True, False, True, True]),
}


def _each(template, names):
    return [template.format(name) for name in names.split()]


ARITHMETIC = [
    *_each("x {} column", "+ - * /"),
    *_each("s {} u", "+ - * / **"),
    *_each("x {} 3", "+ - * / ** // %"),
    *_each("2 {} u", "- / **"),
    *_each("i {} j", "+ - * / // % == != < <= > >= & | ^"),
    *_each("x {} column", "// %"),
    *_each("mask {} flags", "+ * & | ^ =="),
    *_each("paddle.{}(tied, other)", "maximum minimum logical_and logical_or logical_xor"),
    *_each("paddle.{}(special)", "isnan isinf isfinite logical_not"),
    "tied.detach() // special.detach()[2:4].reshape([2, 1, 1])",
    "x * 1.5 + 0.25",
    "i * 3 + 1",
    "i + 9007199254740993",
    "x**2 + u**0.5 + u**-1.5 + x**0 + x**1",
    "u**w",
    "~i, ~mask, -x, -i",
    "empty + v, empty * 2",
    "paddle.scale(x, 2, 3, bias_after_scale=False)",
    "paddle.increment(s.detach().clone(), 2)",
    "paddle.clip(tied, 0, 2), paddle.clip(x, min=0.1), paddle.clip(i, max=6)",
    "paddle.add_n([x, y, u])",
    "paddle.lerp(x, y, 0.3)",
    *_each("(wide * 3).astype('{}')", "int64 int32 int8 bool"),
    "x.astype('float16').astype('float32'), x.astype('bfloat16').astype('float32')",
    "paddle.equal_all(x, x), paddle.equal_all(x, y), paddle.equal_all(x, m)",
    "paddle.isclose(special, special), paddle.isclose(x, x * 1.01, rtol=0.02, equal_nan=True)",
    "paddle.allclose(x, x + 1e-9), paddle.allclose(x, y)",
    "paddle.where(mask, x, v), paddle.where(x > 0, 1.0, y)",
    "paddle.masked_fill(x, flags, -2.0), paddle.masked_fill(x, mask, s.detach())",
    "paddle.tril(x), paddle.triu(x, 1), paddle.tril(m, -1)",
]

FUNCTIONS = [
    *_each("paddle.{}(x)", "abs sign floor ceil round trunc square exp expm1 sin cos erf tanh"),
    *_each("paddle.{}(u)", "sqrt rsqrt log log1p log2 log10 reciprocal tan"),
    *_each("paddle.{}(j)", "abs sign square exp floor"),
    "paddle.round(wide, 1)",
    *_each("F.{}(wide)", "relu relu6 sigmoid silu swish gelu hardtanh hardsigmoid hardswish"),
    *_each("F.{}(wide)", "leaky_relu elu selu softplus log_sigmoid mish softmax log_softmax"),
    *_each("F.{}(tied * 3)", "relu relu6 hardtanh hardswish leaky_relu"),
    "F.gelu(wide, approximate=True)",
    "F.softplus(wide, beta=2, threshold=5)",
    "F.elu(wide, 0.5), F.leaky_relu(wide, 0.3)",
    "F.prelu(image, gain), F.prelu(last, gain, data_format='NHWC'), F.prelu(x, s.reshape([1]))",
    "F.swiglu(x, y), F.swiglu(wide)",
    "F.softmax(x, 1), F.log_softmax(x, 0), F.softmax(s)",
]

CREATION = [
    "paddle.full([2, 3], 2.5), paddle.full([], 7, 'int32'), paddle.ones([0, 2]), paddle.zeros([3])",
    "paddle.full([2], 9007199254740993, 'int64'), paddle.full([2], True, 'bool')",
    "paddle.full_like(x, float('-inf')), paddle.ones_like(i), paddle.zeros_like(x, 'int32')",
    "paddle.full([2, 2], s.detach())",
    "paddle._C_ops.full_with_tensor(s.detach(), [2, 2], paddle.float32)",
    "(x * 1).fill_(3), (x * 1).zero_()",
    "paddle.assign(np.arange(6, dtype='float32').reshape(2, 3)), paddle.assign([1, 2]), x.clone()",
    "paddle.arange(5), paddle.arange(9, 2, -3), paddle.arange(0.5, 2, 0.25), paddle.arange(3, 3)",
    "paddle.arange(picks[1], picks[0] * 4, picks[2])",
    "paddle.linspace(-1, 2, 7), paddle.linspace(3, 4, 1), paddle.linspace(0, 10, 4, 'int32')",
    "paddle.eye(3), paddle.eye(2, 4, 'int32')",
    "F.one_hot(ids, 4)",
]

MOVEMENT = [
    "x.transpose([2, 0, 1]), x.transpose([0, -1, 1]) * 2, m.T @ m",
    "x.reshape([0, -1]), x.flatten(1), x.unsqueeze([0, -1]).squeeze(0), x.mT.reshape([-1])",
    "paddle.concat([x, y, x], -2), paddle.concat([empty, m])",
    "*paddle.split(x, [1, -1, 2], 2), *paddle.chunk(x, 2, 0)",
    "paddle.split(x, 2, -1)[1]",
    "paddle.stack([x, y], -1), paddle.stack([s, s])",
    "*paddle.unstack(x, 1), *paddle.unbind(x, -1)",
    "column.expand([2, -1, 5]), column.expand_as(x), s.expand([3])",
    "paddle.tile(m, [2, 1, 3]), paddle.tile(x, [2])",
    "paddle.repeat_interleave(x, 2, 1), paddle.repeat_interleave(m, 3)",
    "paddle.flip(x, [0, -1])",
    "paddle.roll(x, [1, -6], [1, 2]), paddle.roll(x, 5)",
    "*paddle.meshgrid(v, three), *paddle.broadcast_tensors([x, column])",
    "F.pixel_shuffle(image, 2), F.pixel_shuffle(last, 2, 'NHWC')",
    "F.channel_shuffle(image.tile([1, 3, 1, 1]), 3), F.channel_shuffle(last, 2, 'NHWC')",
    "F.pixel_unshuffle(image[:, :, :8], 2)",
    "x[1], x[:, -1], x[..., 1:3], x[:, ::2, None], x[0, 1, 2], x[:, 5:]",
    "x[::-1, :, 3:0:-2]",
    "paddle.slice(x, [1, 2], [-2, 1], [9, -1])",
    "paddle.strided_slice(x, [1, 2], [2, 0], [0, 4], [-1, 3])",
    "assigned(x, np.s_[1], 5), assigned(x, np.s_[:, ::2, 1:], 0.5)",
    "assigned(x, np.s_[:, 1], v), assigned(x, np.s_[::-1, None, -1], m[:2, None])",
    "assigned(x, np.s_[..., 0], s), assigned(m, np.s_[1:], m[:2])",
    "paddle._C_ops.set_value(x, [1], [3], [1], [1], [], [], [1], [7.0])",
    "paddle.slice_scatter(x, y[:, :, :2], [2], [0], [4], [2])",
    "F.pad(m, [1, 0, 2, 3], value=1.5)",
    *_each("F.pad(image, [1, 2, 3, 0], '{}')", "constant reflect replicate circular"),
    "F.pad(last, [1, 2, 3, 0], 'reflect', data_format='NHWC')",
]

INDEXING = [
    "paddle.gather(x, picks, 1), paddle.gather(m, picks[0]), paddle.gather(m, picks[:, None])",
    "paddle.index_select(x, picks, -1)",
    "F.embedding(ids, m), F.embedding(ids, m, padding_idx=1)",
    "F.embedding(picks, m, padding_idx=-1)",
    "paddle.take_along_axis(m, places, 1), paddle.index_sample(m, places)",
    "paddle.put_along_axis(m, places, m[:, :2] * 2, 1, broadcast=False)",
    "paddle.put_along_axis(m, places, m[:, :2] * 2, 1, 'add', broadcast=False)",
    "paddle.scatter(m, distinct, x[0, :2]), paddle.scatter(m, picks, x[0], overwrite=False)",
    "paddle.index_add(x, picks, 1, y)",
    "paddle.gather_nd(x, pairs), paddle.gather_nd(x, pairs[:, :1])",
    "paddle.scatter_nd_add(x, pairs, m)",
    "paddle.index_put(m, (distinct.astype('int64'),), v, accumulate=True)",
    *_each("m[{}]", "picks picks,picks [1,0] j[2:] :,flags ids ids,1: picks[0]"),
    *_each("x[{}]", ":,picks mask 1:,picks,::2 pairs[:,0],:,picks ...,ids 1,picks"),
    "m.T[picks]",
    *_each("assigned(m, np.s_[{}], 2.5)", "distinct picks,picks 1:,distinct"),
    "assigned(m, distinct, v)",
    "assigned(m, np.s_[:, distinct], other[:, :2] * 1)",
    "assigned(x, np.s_[1:, distinct, 1], s)",
    "paddle.index_put(x, (mask,), s)",
    "paddle.nonzero(mask), paddle.nonzero(tied), paddle.nonzero(x > 9)",
    "paddle.masked_select(x, mask), paddle.masked_select(x, flags)",
]

# Without views, Paddle works out a wrong address for these.
MASKED_ASSIGNMENTS = [
    "assigned(x, mask, 0), assigned(x, np.s_[1, mask[0]], 4), assigned(x, np.s_[:, mask[0]], s)",
    "assigned(m, np.s_[:, flags], 2.5)",
]

REDUCTIONS = [
    *_each("x.{0}(), x.{0}(1), x.{0}([0, -1], keepdim=True), s.{0}()", "sum mean max min prod"),
    *_each("tied.{0}(), tied.{0}(1)", "max min amax amin argmax argmin"),
    *_each("x.{0}(), x.{0}(1), x.{0}([0, 2], keepdim=True)", "logsumexp var std"),
    "x.var(1, unbiased=False)",
    *_each("paddle._C_ops.{}(x, [0, 2], False, True, 1.0)", "var std"),
    "empty.sum(0), mask.sum(), small.sum(0)",
    "mask.any(1), mask.all(), mask.all(0, keepdim=True)",
    "paddle._C_ops.mean_all(x)",
    "paddle._C_ops.squared_l2_norm(x)",
    "paddle._C_ops.clip_by_norm(x.detach(), 1.5), paddle._C_ops.clip_by_norm(x.detach(), 99)",
    *_each("paddle.norm(x, float('{}'), 1)", "1 2 3 inf -inf"),
    "paddle.norm(x), F.normalize(x), F.cosine_similarity(x, y)",
    "x.argmax(1, keepdim=True, dtype='int32')",
    "x.cumsum(1), x.cumsum(), i.cumsum(-1)",
    "*paddle.topk(x, 2), *paddle.topk(x, 1, 1, largest=False)",
    "paddle.sort(x, 1), paddle.argsort(tied, descending=True, stable=True)",
    "*paddle._C_ops.accuracy(m[:, :2].detach(), places, picks[:, None]),",
]

PRODUCTS = [
    "m @ n, x @ n, x @ stacked, m @ stacked",
    "v @ n, m @ v, v @ v, x @ v, v @ stacked",
    "paddle.matmul(x, m, transpose_y=True), paddle.matmul(x, y, transpose_x=True)",
    "paddle.matmul(stacked, m, True, True)",
    "x[:, None].detach() @ stacked.detach()",
    "x[:, None] @ paddle.stack([stacked, stacked * 2])",
    "empty @ n, empty.T @ empty",
    "paddle.bmm(x, stacked), paddle.mv(m, v), paddle.dot(v, gain)",
    "F.linear(x, n, five), F.linear(m, n), F.linear(v, n, five)",
    "paddle._C_ops.linear_v2(x, n, five, False), paddle._C_ops.linear_v2(x, m, three, True)",
    "paddle.addmm(five, m, n, 0.5, 2)",
    "F.scaled_dot_product_attention(image, image * 0.5, image + 1, is_causal=True)",
]

WINDOWS = [
    "F.conv2d(image, kernel, six)",
    "F.conv2d(image, kernel, stride=[2, 3], padding=[1, 2], dilation=[2, 1])",
    "F.conv2d(image, kernel, stride=2, padding=[0, 1, 2, 0])",
    "F.conv2d(image, kernel, stride=2, padding='SAME'), F.conv2d(image, kernel, padding='VALID')",
    "F.conv2d(image, halves, padding=1, groups=2)",
    "F.conv2d(image, single, stride=2, padding=1, groups=4)",
    "F.conv2d(last, kernel, six, padding=1, data_format='NHWC')",
    "F.conv1d(line, taps, stride=2, padding=1)",
    "F.conv3d(volume, cube, three, stride=[1, 2, 1], padding=1)",
    "F.conv2d_transpose(image, back, three)",
    "F.conv2d_transpose(image, back, stride=2, padding=1, output_padding=1, dilation=[1, 2])",
    "F.conv2d_transpose(image, back, stride=2, output_size=[20, 16], groups=2)",
    "F.conv2d_transpose(image, back, stride=2, padding='SAME')",
    "F.conv2d_transpose(last, back, stride=2, data_format='NHWC')",
    "F.conv2d_transpose(image, back_single, stride=2, groups=4)",
    "F.conv3d_transpose(volume, back_cube, stride=2)",
    *[
        f"F.{kind}_pool2d({arguments})"
        for kind in ("max", "avg")
        for arguments in (
            "image, 2",
            "image, 3, 2, 1",
            "image, [3, 2], [2, 3], ceil_mode=True",
            "image, 3, 2, 1, ceil_mode=True",
            "image, 3, 2, 'SAME'",
            "last, 3, 2, [1, 0], data_format='NHWC'",
        )
    ],
    "F.avg_pool2d(image, 3, 2, 1, exclusive=False)",
    "F.avg_pool2d(image, 3, 2, 1, ceil_mode=True, exclusive=False)",
    "F.avg_pool2d(image, 3, 2, 'SAME', exclusive=False)",
    "F.max_pool2d(image.round(), 3, 2, 1)",
    "F.max_pool1d(line, 2), F.avg_pool1d(line, 3, 2, 1)",
    "F.max_pool3d(volume, 2), F.avg_pool3d(volume, 3, 2, 1)",
    "*F.max_pool2d(image, 3, 2, 1, return_mask=True), *F.max_pool3d(volume, 2, return_mask=True)",
    *_each("F.adaptive_avg_pool2d(image, {})", "1 [3,4] [4,3] 12"),
    *_each("*F.adaptive_max_pool2d(image, {}, True),", "1 [3,4] [4,3]"),
    "F.adaptive_avg_pool2d(last, 1, 'NHWC'), F.adaptive_max_pool1d(line, 4)",
    *[
        f"F.interpolate(image, {size}, mode='{mode}')"
        for mode in ("nearest", "bilinear")
        for size in ("[13, 5]", "[1, 9]", *_each("scale_factor={}", "2 [1.5,0.7] 1.1"))
    ],
    "F.interpolate(image, [13, 5], mode='bilinear', align_corners=True)",
    "F.interpolate(last, [13, 5], mode='bilinear', align_mode=1, data_format='NHWC')",
    "F.interpolate(line, [14], mode='linear'), F.interpolate(volume, [3, 7, 5], mode='trilinear')",
]

NORMS_AND_LOSSES = [
    "F.layer_norm(x, 4, gain, v), F.layer_norm(x, [3, 4]), F.layer_norm(x / 99, 4, epsilon=1e-3)",
    "*batch_normed(image, gain, v, training=True, momentum=0.8),",
    "*batch_normed(image, gain, v, training=False),",
    "*batch_normed(image, gain, v, training=True, use_global_stats=True),",
    "*batch_normed(last, gain, v, training=True, data_format='NHWC'),",
    "*batch_normed(m, gain, v, training=True, data_format='NC'),",
    "*batch_normed(m[:1], gain, v, training=True, data_format='NC'),",
    "F.group_norm(image, 2, 0.1, gain, v), F.group_norm(last, 2, 1e-5, gain, v, 'NHWC')",
    "paddle._C_ops.norm(x, 1, 1e-3, False)[0]",
    "F.instance_norm(image, weight=gain, bias=v)",
    *_each("F.cross_entropy(m, labels, reduction='{}')", "mean sum none"),
    "F.cross_entropy(m, picks, weight=gain.detach())",
    "F.cross_entropy(m, picks, label_smoothing=0.1)",
    "F.cross_entropy(m, F.softmax(tied).detach(), soft_label=True)",
    "F.cross_entropy(x.mT, ids, axis=1), F.cross_entropy(x, ids[..., None])",
    "F.cross_entropy(u[0], picks, use_softmax=False)",
    *_each("F.nll_loss(m, labels, gain.detach(), reduction='{}')", "mean sum none"),
    "F.nll_loss(x.mT, ids)",
    "F.mse_loss(x, y), F.l1_loss(x, y), F.smooth_l1_loss(x, y, delta=0.7)",
    "F.binary_cross_entropy(u, w.detach())",
    "F.binary_cross_entropy_with_logits(x, w.detach())",
    "F.binary_cross_entropy_with_logits(x, w.detach(), pos_weight=gain.detach())",
    *_each("F.kl_div(x, w.detach(), '{}')", "mean batchmean none"),
    "F.kl_div(x, y.detach(), log_target=True)",
    "F.label_smooth(u), F.label_smooth(u, gain.detach()[None], 0.2)",
    "F.dropout(x, 0.3, training=False)",
    "F.dropout(x, 0.3, training=False, mode='downscale_in_infer')",
]

CASES = [
    *ARITHMETIC,
    *FUNCTIONS,
    *CREATION,
    *MOVEMENT,
    *INDEXING,
    *MASKED_ASSIGNMENTS,
    *REDUCTIONS,
    *PRODUCTS,
    *WINDOWS,
    *NORMS_AND_LOSSES,
]
