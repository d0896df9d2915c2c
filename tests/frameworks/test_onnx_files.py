"""ONNX files as users bring them: each works, or gets a message that names the cause."""

import random

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_text import Pair, load, parse, values

import tenon

ADD = "g (float[N] x) => (float[N] y) { y = Add(x, w) }"


def holding(tensor):
    """A model that gives its one initializer, which is named w."""
    model = parse("g () => (y) { y = Identity(w) }")
    model.graph.initializer.append(tensor)
    return model


def external(location, count=4, **keys):
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[count])
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, **keys}.items():
        tensor.external_data.add(key=key, value=str(value))
    return holding(tensor).SerializeToString()


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("count", [0, 5, 70001])
@pytest.mark.parametrize(
    "name",
    ["FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16", "BOOL"]
    + [f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)],
)
def test_a_tensor_is_read_from_whichever_field_holds_it(name, count, raw):
    data_type = TensorProto.DataType.Value(name)
    numbers = np.arange(count) % 251 - (0 if name.startswith("U") else 2)
    array = numbers.astype(helper.tensor_dtype_to_np_dtype(data_type))
    tensor = helper.make_tensor("w", data_type, [count], array.tobytes() if raw else array, raw)
    [result] = load(holding(tensor)).run(None, {})
    assert result.dtype == array.dtype
    assert result.tobytes() == array.tobytes()


def test_floats_may_be_unpacked_or_packed_in_pieces():
    def field(tag, payload):
        return bytes([tag << 3 | 2, len(payload)]) + payload

    one, two, three = (np.float32(value).tobytes() for value in (1, 2, 3))
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[4]).SerializeToString()
    tensor += field(4, one) + b"\x25" + two + field(4, three + one)
    model = parse("g () => (y) { y = Identity(w) }")
    graph = model.graph.SerializeToString() + field(5, tensor)
    model.ClearField("graph")
    session = tenon.InferenceSession(model.SerializeToString() + field(7, graph))
    assert session.run(None, {})[0].tolist() == [1, 2, 3, 1]


@pytest.mark.parametrize("shift", range(4))
@pytest.mark.parametrize("in_memory", [False, True])
def test_weights_need_no_alignment_and_serve_a_second_compilation(tmp_path, shift, in_memory):
    weight = values(200, 300)
    model = parse("g (float[N, 200] x) => (y) { y = MatMul(x, w) }", w=weight)
    model.producer_name = "p" * (shift + 1)
    path = tmp_path / "model.onnx"
    path.write_bytes(model.SerializeToString())
    session = tenon.InferenceSession(path.read_bytes() if in_memory else path)
    x = values(3, 200)
    np.testing.assert_allclose(session.run(None, {"x": x})[0], x @ weight, atol=1e-4)
    np.testing.assert_array_equal(session.run(["w"], {"x": x})[0], weight)


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_a_sparse_initializer_is_made_dense(indices):
    def sparse(places):
        model = parse("g () => (y) { y = Identity(w) }")
        tensors = numpy_helper.from_array(np.float32([7, 8]), "w"), numpy_helper.from_array(places)
        model.graph.sparse_initializer.append(helper.make_sparse_tensor(*tensors, [2, 3]))
        return model

    assert load(sparse(np.int64(indices))).run(None, {})[0].tolist() == [[0, 7, 0], [0, 0, 8]]
    with pytest.raises(tenon.InvalidDataError, match=r"'w'.*sparse index"):
        load(sparse(np.int64(indices) + 1))


@pytest.mark.parametrize("location", ["model.onnx_data", "sub/model.onnx.data", "./a/../data"])
def test_external_data_is_where_the_model_says(tmp_path, location):
    weight = values(20000)
    data = (tmp_path / location).resolve()
    data.parent.mkdir(exist_ok=True)
    data.write_bytes(b"odd" + weight.tobytes() + b"more")
    model = external(location, weight.size, offset=3, length=weight.nbytes)
    (tmp_path / "model.onnx").write_bytes(model)
    for session in (
        tenon.InferenceSession(tmp_path / "model.onnx"),
        tenon.InferenceSession(model, folder=tmp_path),
    ):
        np.testing.assert_array_equal(session.run(None, {})[0], weight)
    with pytest.raises(tenon.InvalidArgumentError, match="needs the option folder"):
        tenon.InferenceSession(model)


def test_external_data_is_found_through_the_links_of_a_download_cache(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots/main/onnx"
    blobs.mkdir()
    snapshot.mkdir(parents=True)
    (blobs / "1f").write_bytes(external("model.onnx_data"))
    (blobs / "2e").write_bytes(values(4).tobytes())
    (snapshot / "model.onnx").symlink_to("../../../blobs/1f")
    (snapshot / "model.onnx_data").symlink_to("../../../blobs/2e")
    [result] = tenon.InferenceSession(snapshot / "model.onnx").run(None, {})
    np.testing.assert_array_equal(result, values(4))


@pytest.mark.parametrize(
    ("location", "keys", "message"),
    [
        ("../model-other/data", {}, "outside the model's folder"),
        ("sub/../../model-other/data", {}, "outside the model's folder"),
        ("{root}/model-other/data", {}, "outside the model's folder"),
        ("link", {}, "outside the model's folder"),
        ("linked_folder/data", {}, "outside the model's folder"),
        ("absent.onnx_data", {}, "absent.onnx_data: No such file"),
        ("", {}, "no valid location"),
        (".", {}, "not a regular file"),
        ("data", {"offset": 4}, "past the end of data"),
        ("data", {"offset": 2**64 - 1}, "past the end of data"),
        ("data", {"offset": -1}, "offset .* not a count"),
        ("data", {"length": 8}, "takes 16 bytes, but its data has 8"),
    ],
)
def test_bad_external_data_is_refused(tmp_path, location, keys, message):
    folder, other = tmp_path / "model", tmp_path / "model-other"
    for place in (folder, other):
        place.mkdir()
        (place / "data").write_bytes(bytes(16))
    (folder / "link").symlink_to(other / "data")
    (folder / "linked_folder").symlink_to(other)
    (folder / "model.onnx").write_bytes(external(location.format(root=tmp_path), **keys))
    with pytest.raises(tenon.Error, match=f"tensor 'w': .*{message}"):
        tenon.InferenceSession(folder / "model.onnx")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull"),
        (b"<html>404", "an HTML or XML page"),
        (bytes(9), "cut off"),
    ],
)
def test_a_side_file_that_is_not_the_data_is_named_for_what_it_is(tmp_path, content, message):
    (tmp_path / "data").write_bytes(content)
    with pytest.raises(tenon.InvalidDataError, match=message):
        tenon.InferenceSession(external("data"), folder=tmp_path)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"dims": [3], "raw_data": bytes(8)}, r"\[3\] of f32 takes 12 bytes, but its data has 8"),
        ({"dims": [1], "float_data": [1, 2]}, "takes 4 bytes, but its data has 8"),
        ({"dims": [2], "int32_data": [1, 2]}, "its data has 0"),
        ({"dims": [-1]}, "no tensor has the shape"),
        ({"dims": [2**32, 2**32]}, "no tensor has the shape"),
    ],
)
def test_data_must_agree_with_its_shape(fields, message):
    with pytest.raises(tenon.InvalidDataError, match=f"tensor 'w': .*{message}"):
        load(holding(TensorProto(name="w", data_type=TensorProto.FLOAT, **fields)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull"),
        (b"\x14\0\0\0ORTM\0\0", r"\.ort format"),
        (b"GGUF\x03\0\0\0", "a GGUF file"),
        (b"\x80\x04\x95\0\0", "a pickle"),
        (b"<!DOCTYPE html><html>", "an HTML"),
        (b'\x10\0\0\0\0\0\0\0{"w": {}}       ', "a safetensors file"),
        (b"\n\x08\x08\x00\x10\xff\xff\xff\xff\x0f", "a Paddle program"),
        (b"plain words", "not an ONNX model"),
        (parse(ADD, w=values(9)).SerializeToString()[:-40], "cut off"),
    ],
)
def test_a_file_that_is_no_model_is_named_for_what_it_is(tmp_path, content, message):
    (tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(tenon.InvalidDataError, match=f"model.onnx is .*{message}"):
        tenon.InferenceSession(tmp_path / "model.onnx")


def test_a_version_from_the_future_is_named():
    model = parse(ADD, w=values(1))
    model.ir_version = 14
    with pytest.raises(tenon.UnsupportedError, match=r"IR version 14.* 13"):
        load(model)
    with pytest.raises(tenon.UnsupportedError, match=r"opset 27.* 26"):
        load(parse(ADD, 27, w=values(1)))


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("y = Relu(a)  a = Add(x, b)  b = Neg(a)", "cycle: node '[ab]'"),
        ("y = Add(x, y)", "cycle: node 'y'"),
        ("y = Add(x, ghost)", r"node 'y' \(Add\) needs 'ghost', which is undefined"),
        ("z = Neg(x)", "output of the graph needs 'y'"),
        ("y = Neg(x)  y = Abs(x)", "'y' is defined twice"),
        ("x = Constant<value_float = 1.0>()  y = Neg(x)", "'x' is defined twice"),
        ("y = If(x) <then_branch = t () => (a) { a = Neg(ghost) }>", "node 'a' .* 'ghost'"),
        ("y = If(x) <then_branch = t () => (a) { a = Neg(y) }>", "cycle"),
        ("y = Concat(x, x)", "attribute axis is missing"),
        ("y = Concat<axis = 1.5>(x, x)", "axis must be an integer"),
        ("y = Concat<axis = 1>(x, x)", r"node 'y' \(Concat\): .*no axis 1"),
        ("y = Add(x)", "input 1 is missing"),
        ("y, z = Neg(x)", "no output 1"),
    ],
)
def test_a_malformed_graph_is_refused_at_load(nodes, message):
    with pytest.raises(tenon.InvalidDataError, match=message):
        load(parse(f"g (float[2] x) => (y) {{ {nodes} }}"))


def test_nesting_and_recursion_are_bounded():
    text = """g (float[2] x) => (y) { y = local.F(x) }
        <domain: "local", opset_import: ["local": 1]> F (a) => (b) { b = local.F(a) }"""
    with pytest.raises(tenon.InvalidDataError, match="'F' calls itself"):
        load(parse(text))
    model = parse("g (bool x) => (x) {}")
    graph = model.graph
    for _ in range(40):
        graph = graph.node.add(op_type="If").attribute.add(name="then_branch").g
        graph.name = "inner"
    with pytest.raises(tenon.InvalidDataError, match="nested more than 32 deep"):
        load(model)


def test_all_that_is_missing_is_listed_at_once():
    text = """g (float[2] x, bool c, string[1] s, seq(float[1]) q) => (y) {
          a = Unheard(x)
          b = local.F(a)
          d = Cast<to = 17>(b)
          e = Unheard(x)
          y = If(c) <then_branch = t () => (z) { z = com.acme.Hidden(d) },
                     else_branch = u () => (z) { z = Identity(d) }>
        }
        <domain: "local", opset_import: ["": 4]> F (a) => (b) { c = Inner(a)  b = Reshape(c) }"""
    with pytest.raises(tenon.UnsupportedError) as caught:
        load(parse(text))
    for lack in (
        "Unheard (in node 'a' and 1 more)",
        "com.acme.Hidden",
        "Inner",
        "Reshape at opset 4",
        "Cast with the data type float8e4m3fn",
        "string (in input 's')",
        "a sequence (in input 'q')",
    ):
        assert lack in str(caught.value)


def test_a_long_chain_in_any_order_needs_no_deep_stack():
    length = 20000
    model = parse(f"g (float[N] v0) => (v{length}) {{}}")
    nodes = [helper.make_node("Neg", [f"v{index}"], [f"v{index + 1}"]) for index in range(length)]
    random.Random(0).shuffle(nodes)
    model.graph.node.extend(nodes)
    np.testing.assert_array_equal(load(model).run(None, {"v0": values(3)})[0], values(3))


def test_an_initializer_that_is_listed_as_an_input_is_optional():
    pair = Pair(parse("g (float[2] x, float[2] w) => (y) { y = Add(x, w) }", w=values(2)))
    assert [given.name for given in pair.session.get_inputs()] == ["x"]
    pair.check(x=values(2, seed=1))
    pair.check(x=values(2, seed=1), w=values(2, seed=2))
    pair.check(x=values(2, seed=3))


@pytest.mark.parametrize("dimension", ["N", -1, 0, None])
def test_a_dynamic_dimension_has_several_spellings(dimension):
    model = parse(ADD, w=values(1))
    model.graph.input[0].CopyFrom(helper.make_tensor_value_info("x", 1, [dimension]))
    session = load(model)
    for length in (3, 1, 8):
        x = values(length)
        np.testing.assert_array_equal(session.run(None, {"x": x})[0], x + values(1))
    assert session.compilations == 1


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({}, "missing input: 'x', 'i'"),
        ({"x": values(2, 3), "i": [0], "z": [0]}, "no input 'z'; it takes: x, i"),
        ({"x": values(2, 4), "i": [0]}, r"'x' has the shape \[2, 4\], .* takes \[N, 3\]"),
        ({"x": values(3), "i": [0]}, r"'x' has the shape \[3\]"),
        ({"x": np.zeros((2, 3)), "i": [0]}, "'x' is f64, but the model takes f32"),
        ({"x": values(2, 3), "i": [2]}, "pick"),
    ],
)
def test_a_bad_input_is_named_and_the_session_goes_on(feeds, message):
    pair = Pair(parse("g (float[N, 3] x, int64[1] i) => (y) { [pick] y = Gather(x, i) }"))
    with pytest.raises((tenon.InvalidArgumentError, tenon.OutOfRangeError), match=message):
        pair.session.run(None, feeds)
    pair.check(x=values(2, 3), i=[-1])


def test_a_batch_that_is_baked_into_a_reshape_is_named():
    text = "g (float[N, 2, 3] x) => (y) { [flat] y = Reshape(x, shape) }"
    pair = Pair(parse(text, shape=np.int64([1, 6])))
    pair.check(x=values(1, 2, 3))
    with pytest.raises(tenon.InvalidArgumentError, match=r"'flat'.*\[1, 6\].*\[4, 2, 3\]"):
        pair.session.run(None, {"x": values(4, 2, 3)})


@pytest.mark.parametrize(
    "options", [{"cache_size": 0}, {"precision": "O9"}, {"skip_passes": "no"}, {"unknown": 1}]
)
def test_options_are_checked_even_if_nothing_compiles_at_load(options):
    model = parse("g (float[4] x, int64[2] s) => (y) { y = Reshape(x, s) }")
    assert load(model).compilations == 0
    with pytest.raises(tenon.InvalidArgumentError, match=next(iter(options))):
        load(model, **options)


def test_damage_gives_a_result_or_an_error_of_the_model():
    text = """g (float[N, 4] x) => (y) {
        s = Shape(x)  n = Slice(s, zero, one)  t = Concat<axis = 0>(n, tail)
        r = Reshape(x, t)  a, b = Split<axis = 1, num_outputs = 2>(r)  y = Add(a, b) }"""
    lists = {"zero": np.int64([0]), "one": np.int64([1]), "tail": np.int64([2, -1])}
    whole = parse(text, **lists).SerializeToString()
    generator = random.Random(0)
    ran = 0
    for _ in range(2000):
        damaged = bytearray(whole)
        damaged[generator.randrange(len(whole))] = generator.choice([0, 1, 2, 7, 97, 128, 255])
        try:
            tenon.InferenceSession(damaged).run(None, {"x": values(3, 4)})
            ran += 1
        except tenon.InternalError as error:
            pytest.fail(f"{error}, from {damaged}")
        except tenon.Error:
            continue
    assert 0 < ran < 1000
