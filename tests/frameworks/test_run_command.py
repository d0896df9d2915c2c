"""`tenon run`, and the inputs and errors that the other ONNX commands share with it."""

import io
import json
import pickle
import subprocess

import ml_dtypes
import numpy as np
import pytest
from onnx import helper
from small_models import node, normal, save, save_echo, value

DTYPES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


@pytest.fixture
def run(cli, tmp_path):
    """Runs a model, and gives its outputs by name and what it said on stderr."""

    def run(*arguments):
        result = cli("run", "--device", "cpu", "--json", "-o", "out", *arguments, cwd=tmp_path)
        outputs = json.loads(result.stdout)["outputs"]
        return {each["name"]: np.load(tmp_path / each["file"]) for each in outputs}, result.stderr

    return run


@pytest.fixture
def refusal(cli, tmp_path):
    """Gives the line of the error, after any notes on seeded inputs."""

    def refusal(*arguments, status=1):
        result = cli("run", *arguments, status=status, cwd=tmp_path)
        assert result.stdout == ""
        *notes, error = result.stderr.splitlines()
        assert all(note.startswith("tenon: the input ") for note in notes)
        assert error.startswith("tenon: ")
        return error

    return refusal


@pytest.fixture
def echo(tmp_path):
    return save_echo(tmp_path / "echo.onnx", [value("x", ["rows", 3])])


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def with_header(text, data=b""):
    return b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text.encode() + data


def with_shape(shape):
    return with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}")


def test_the_path_of_the_only_input_may_hold_an_equals_sign(run, echo, tmp_path):
    (tmp_path / "seed=1").mkdir()
    np.save(tmp_path / "seed=1/x.npy", normal(2, 3))
    [result] = run(echo, "seed=1/x.npy")[0].values()
    np.testing.assert_array_equal(result, normal(2, 3))


def test_outputs_are_written_and_summarised(cli, tmp_path):
    nodes = [node("MatMul", "x w", "product"), node("Div", "product d", "y")]
    x, w, d = normal(2, 4), normal(4, 3, seed=1), np.float32([2, 0, np.nan])
    model = save(tmp_path / "m.onnx", nodes, [value("x", [2, 4])], [value("y")], w=w, d=d)
    np.save(tmp_path / "x.npy", x)
    with np.errstate(divide="ignore"):
        expected = x @ w / d

    command = ["run", model, tmp_path / "x.npy", "--device", "cpu"]
    result = cli(*command, "--json", "-o", tmp_path / "new/folder")
    assert result.stderr == ""
    np.testing.assert_allclose(np.load(tmp_path / "new/folder/y.npy"), expected, rtol=1e-5)
    [summary] = json.loads(result.stdout)["outputs"]
    assert [summary[key] for key in ("shape", "nan", "infinite")] == [[2, 3], 2, 2]
    finite = expected[:, 0]
    assert [summary[key] for key in ("minimum", "maximum", "mean")] == pytest.approx(
        [finite.min(), finite.max(), finite.mean()], rel=1e-5
    )
    [row] = cli(*command, "--value", "product").stdout.splitlines()[1:]
    assert row.split()[:4] == ["product", "f32", "[2,", "3]"]
    assert float(row.split()[4]) == pytest.approx((x @ w).min(), rel=1e-4)


def test_every_form_of_file_gives_the_same_array(run, tmp_path):
    generator = np.random.default_rng(0)
    arrays, files = {}, {}
    for dtype in DTYPES:
        bits = generator.integers(0, 2 if dtype == "b1" else 120, (2, 3, 4 * int(dtype[1])), "u1")
        for form, version in {"<C": (1, 0), ">C": (2, 0), "<F": (3, 0), ">F": (1, 0)}.items():
            name = f"x{len(arrays)}"
            arrays[name] = bits.view(dtype)
            files[name] = npy(arrays[name].astype(form[0] + dtype, order=form[1]), version)
    for name, shape in {"scalar": (), "line": (5,), "empty": (2, 0, 3)}.items():
        arrays[name] = np.full(shape, -7, np.int32)
        files[name] = npy(arrays[name])
    arrays["by_hand"] = np.array([[True, False]])
    files["by_hand"] = with_header('{"shape":(1L,2L),"fortran_order":True,"descr":"|b1"}', b"\7\0")

    inputs = [value(name, array.shape, array.dtype) for name, array in arrays.items()]
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    outputs, _ = run(save_echo(tmp_path / "m.onnx", inputs), *(f"{name}={name}" for name in files))
    for name, array in arrays.items():
        assert (tmp_path / f"out/{name}.out.npy").read_bytes() == npy(outputs[f"{name}.out"])
        assert npy(outputs[f"{name}.out"]) == npy(array), name


def test_an_input_may_come_through_a_pipe(program, echo, tmp_path):
    x = normal(100_000, 3)
    command = [program, "run", echo, "--input", "x=/dev/stdin", "-o", tmp_path, "--device", "cpu"]
    subprocess.run(command, input=npy(x), check=True, stdout=subprocess.DEVNULL)
    np.testing.assert_array_equal(np.load(tmp_path / "x.out.npy"), x)


BAD_FILES = {
    "it is empty": b"",
    "not a .npy file": b"1.0, 2.0, 3.0\n",
    "a zip archive": b"PK\3\4 and more",
    "a pickle": pickle.dumps([1.0]),
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\n",
    "version 4.0": b"\x93NUMPY\4\0",
    "ends inside its header": b"\x93NUMPY\2\0\xff\xff\0\0{",
    "takes 24 bytes, and 23": npy(normal(2, 3))[:-1],
    "goes on after the 24 bytes": npy(normal(2, 3)) + b"\0",
    "and 0 are there": with_shape((2**59, 3)),
    "[4611686018427387904, 4] overflows": with_shape((2**62, 4)),
    "[0, 1099511627776, 1099511627776] overflows": with_shape((0, 2**40, 2**40)),
    'bits at "-1': with_shape((-1, 3)),
    'bits at "18446744073709551616': with_shape((2**64, 3)),
    "9 dimensions": with_shape((1,) * 9),
    "expected '('": with_shape("__import__('os')"),
    "expected a string": with_header("{'descr': '<f4"),
    "lacks one of": with_header("{'descr': '<f4', 'shape': ()}"),
    "unknown key 'strides'": with_header("{'strides': (1,)}"),
    "pickled Python objects": npy(np.array([{}], object)),
    "records with fields": npy(np.zeros(2, [("a", "f4")])),
    "'<c8'": npy(np.zeros(2, np.complex64)),
    "'<U1'": npy(np.array(["a"])),
    r"'\x1b[2J'": with_header("{'descr': '\x1b[2J', 'fortran_order': False, 'shape': ()}"),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_named_with_the_cause(refusal, echo, tmp_path, cause):
    (tmp_path / "x.npy").write_bytes(BAD_FILES[cause])
    error = refusal(echo, "x=x.npy", "--device", "cpu")
    assert error.startswith("tenon: cannot read x.npy: ")
    assert cause in error


def test_bf16_goes_in_and_out_as_f32_and_says_so(run, tmp_path):
    x = normal(5)
    rounded = x.astype(ml_dtypes.bfloat16)
    np.save(tmp_path / "a.npy", x)
    np.save(tmp_path / "b.npy", rounded)
    model = save_echo(tmp_path / "m.onnx", [value(name, [5], rounded.dtype) for name in "ab"])
    outputs, notes = run(model, "a=a.npy", "b=b.npy")
    for output in outputs.values():
        np.testing.assert_array_equal(output, rounded.astype(np.float32), strict=True)
    assert "a.npy is rounded" in notes
    assert "b.npy is rounded" not in notes
    assert "b.out is bf16" in notes


def test_a_decoder_is_seeded_consistently(run, tmp_path):
    inputs = [
        value("attention_mask", ["batch", "past_sequence_length + 1"], np.int64),
        value("input_ids", ["batch", "sequence_length"], np.int64),
        value("token_type_ids", ["batch", "sequence_length"], np.int32),
        value("position_ids", ["batch", "sequence_length"], np.int64),
        value("past.key", ["batch", 2, "past_sequence_length", 4], np.float16),
        value("use_cache_branch", [1], np.bool_),
    ]
    model = save_echo(tmp_path / "m.onnx", inputs)
    outputs, notes = run(model)
    assert outputs["past.key.out"].shape == (1, 2, 0, 4)
    assert outputs["attention_mask.out"].tolist() == [[1] * 16]
    assert "input_ids is i64 [batch=1, sequence_length=16], uniform from 0 to 9" in notes

    np.save(tmp_path / "types.npy", np.zeros((2, 50), np.int32))
    outputs, _ = run(
        "--dim", "past_sequence_length=3", model, "token_type_ids=types.npy", "--seed=1"
    )
    assert outputs["attention_mask.out"].shape == (2, 53)
    assert outputs["position_ids.out"].tolist() == [list(range(3, 53))] * 2
    assert set(outputs["input_ids.out"].flat) == set(range(10))
    assert outputs["use_cache_branch.out"].tolist() == [False]
    assert -1 <= outputs["past.key.out"].min() < -0.5 < 0.5 < outputs["past.key.out"].max() <= 1


def test_seeded_images_follow_the_options(run, tmp_path):
    inputs = [value("a", [None] * 4), value("b", [None, None, None, 3], np.uint8)]
    model = save_echo(tmp_path / "m.onnx", inputs)
    first, _ = run(model)
    assert [each.shape for each in first.values()] == [(1, 3, 224, 224), (1, 224, 224, 3)]
    assert (first["b.out"].min(), first["b.out"].max()) == (0, 255)

    second, _ = run(model, "--shape", "b=2x8x8x3", "--range", "b=3:4")
    np.testing.assert_array_equal(second["a.out"], first["a.out"])
    assert (second["b.out"].shape, set(second["b.out"].flat)) == ((2, 8, 8, 3), {3, 4})
    assert (run(model, "--seed", "1")[0]["a.out"] != first["a.out"]).mean() > 0.99


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("x=x.npy", 1, "the input y has no file"),
        ("x.npy", 1, "the model's inputs are x, y"),
        ("x=x.npy x=x.npy", 2, "x is given twice"),
        ("x=absent.npy", 1, "absent.npy: No such file"),
        ("x=.", 1, "Is a directory"),
        ("x=x.npy y=x.npy", 1, "f32"),
        ("x=x.npy --seed 0 stranger=x.npy", 1, "stranger"),
        ("x=x.npy --dim rows=5", 1, "makes it 2"),
        ("x=x.npy --range x=1", 1, "comes from a file"),
        ("--dim columns=5", 1, "the names are [rows]"),
        ("--dim rows=-1", 2, "expected NAME=SIZE"),
        ("--dim rows", 2, "expected NAME=SIZE"),
        ("--dim rows=4611686018427387904", 1, "overflows"),
        ("--shape x=2,4", 1, "[2, 4]"),
        ("--shape x=2,,3", 2, "expected NAME=SIZE,"),
        ("--shape z=2", 1, "the model's inputs are x, y"),
        ("--range x=2:1", 2, "LOW at most HIGH"),
        ("--range x=nan", 2, "LOW at most HIGH"),
        ("--range x=1e39", 1, "is f32"),
        ("--range y=0:128", 1, "whole numbers from -128 to 127"),
        ("--value stranger", 1, "stranger"),
        ("-o x.npy", 1, "cannot create the folder x.npy"),
        ("--precision O4", 2, "O4"),
        ("--precision-lower add", 1, "O0 lowers nothing"),
        ("--skip-passes dance", 1, "dance"),
        ("--threads 0", 2, "--threads"),
    ],
)
def test_a_wrong_request_is_refused(refusal, tmp_path, arguments, status, cause):
    inputs = [value("x", ["rows", 3]), value("y", ["rows", 3], np.int8)]
    np.save(tmp_path / "x.npy", normal(2, 3))
    model = save_echo(tmp_path / "m.onnx", inputs)
    assert cause in refusal(model, "--device", "cpu", *arguments.split(), status=status)


def test_a_guess_that_cannot_work_says_what_to_give(refusal, run, tmp_path):
    lookup = [node("Gather", "table ids", "y")], [value("ids", [50], np.int64)], [value("y")]
    model = save(tmp_path / "m.onnx", *lookup, table=normal(3, 2))
    assert "--range" in refusal(model, "--device", "cpu")
    assert run(model, "--range", "ids=0:2")[0]["y"].shape == (50, 2)
    assert "--shape x=" in refusal(save_echo(tmp_path / "m.onnx", [value("x")]), "--device", "cpu")


def test_every_missing_operator_is_on_one_line(refusal, tmp_path):
    nodes = [node("Juggle", "x", "a"), node("Tumble", "a", "y")]
    model = save(tmp_path / "m.onnx", nodes, [value("x", [1])], [value("y")])
    error = refusal(model, "--device", "cpu")
    assert "Juggle" in error
    assert "Tumble" in error


def test_names_stay_text(cli, run, tmp_path):
    names = [
        "../up",
        "/root",
        "a/b",
        "a_b",
        "A_B",
        "..",
        "-rf",
        "é" * 300,
        '"\\',
        "\x1b[2J\n\x9b\u202e",
    ]
    nodes = [
        helper.make_node("Add", ["x=\a", f"k{index}"], [name], name=name)
        for index, name in enumerate(names)
    ]
    weights = {f"k{index}": np.float32(index) for index in range(len(names))}
    inputs = [value("x=\a", ["\x1b]0;title"])]
    model = save(tmp_path / "m.onnx", nodes, inputs, list(map(value, names)), **weights)
    np.save(tmp_path / "a=b.npy", np.zeros(1, np.float32))

    outputs, _ = run(model, "x=\a=a=b.npy")
    assert {name: array.item() for name, array in outputs.items()} == {
        name: index for index, name in enumerate(names)
    }
    assert {path.name for path in tmp_path.iterdir()} == {"m.onnx", "a=b.npy", "out"}
    files = {path.name.lower() for path in (tmp_path / "out").iterdir()}
    assert len(files) == len(names)
    assert not any(file.startswith((".", "-")) for file in files)
    assert np.load(tmp_path / "out/a_b.npy").item() == names.index("a_b")

    for command in (["run"], ["bench", "--runs=1"], ["explain", "--steps"], ["compare"]):
        result = cli(*command, model, "--device", "cpu", "--no-fuse")
        assert (result.stdout + result.stderr).replace("\n", "").isprintable()
    assert r"\x1b[2J\x0a\xc2\x9b\xe2\x80\xae" in result.stdout
    assert "é" * 300 in result.stdout

    model.write_bytes(model.read_bytes().replace(b"../up", b"\xc0\x9b\xff\xe2\x80"))
    assert r"\xc0\x9b\xff\xe2\x80" in cli("run", model, "--device", "cpu").stdout
    assert "\ufffd" in next(iter(run(model)[0]))
