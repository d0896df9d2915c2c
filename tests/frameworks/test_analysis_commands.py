"""`tenon bench`, `explain` and `compare`."""

import json
import re

import numpy as np
import pytest
from small_models import node, normal, save, value


@pytest.fixture
def report(cli, tmp_path):
    def report(*arguments, **options):
        return json.loads(cli(*arguments, "--json", cwd=tmp_path, **options).stdout)

    return report


@pytest.fixture
def layer(tmp_path):
    nodes = [
        node("Transpose", "w", "turned"),
        node("MatMul", "x turned", "product"),
        node("Sin", "product", "wave"),
        node("Mul", "wave product", "y"),
    ]
    inputs = [value("x", ["rows", 64])]
    return save(tmp_path / "layer.onnx", nodes, inputs, [value("y")], w=normal(128, 64))


@pytest.fixture
def two_parts(tmp_path):
    nodes = [
        node("Relu", "x", "positive"),
        node("NonZero", "positive", "where"),
        node("Cast", "where", "places", to=1),
        node("Sin", "places", "y"),
    ]
    return save(tmp_path / "parts.onnx", nodes, [value("x", [40])], [value("y")])


@pytest.fixture
def planted(build_dir):
    """The arguments of `cli` that test a driver with that fault, and expect a divergence."""

    def planted(fault):
        module = build_dir / "tests/faulty_driver/libtenon_faulty.so"
        return ["--driver", module], {"env": {"TENON_PLANTED_FAULT": fault}, "status": 1}

    return planted


def operators(items):
    return [item["operator"] for item in items]


def test_bench_accounts_for_every_step(cli, report, layer, two_parts):
    for model in (layer, two_parts):
        times = report("bench", model, "--device", "cpu", "--runs", "4", "--warm-up", "0")
        parts = report("explain", model, "--device", "cpu")["parts"]
        steps = [step for part in parts for step in part["steps"]]
        assert sorted(operators(times["steps"])) == sorted(operators(steps))
        assert sum(row["steps"] for row in times["operators"]) == len(steps)
        shares = [row["percent"] for row in times["operators"]]
        assert shares == sorted(shares, reverse=True)
        assert sum(shares) == pytest.approx(100, abs=0.05 * len(shares) + 1e-9)
        spread = list(times["run_ms"].values())
        assert spread == sorted(spread)
        assert min(times["load_ms"], times["first_run_ms"], *spread) > 0
        assert (times["runs"], times["profiled_runs"]) == (4, 4)
    text = cli("bench", layer, "--device", "cpu", "--threads", "1", "--runs", "1").stdout
    assert re.search(r"^Median +[\d.]+ ms, of 1 runs", text, re.MULTILINE)
    assert re.search(r"^(matmul|linear) +native +1 ", text, re.MULTILINE)


def test_explain_shows_fusion_and_memory(cli, report, layer):
    command = ["explain", layer, "--device", "cpu", "--dim", "rows=32"]
    [fused] = report(*command)["parts"]
    assert "sin mul" in [step["members"] for step in fused["steps"]]
    assert fused["symbols"] == [{"name": "rows", "size": 32}]
    assert fused["stages"][0]["name"] == "given"
    assert fused["stages"][-1]["nodes"] < fused["stages"][0]["nodes"]
    assert fused["weight_bytes"] == 128 * 64 * 4
    assert re.search(r"^ +1 .* sin mul$", cli(*command).stdout, re.MULTILINE)

    [apart] = report(*command, "--no-fuse", "--skip-passes", "share")["parts"]
    assert operators(apart["steps"])[-2:] == ["sin", "mul"]
    assert apart["workspace_bytes"] >= 32 * 128 * 4
    assert not {"share", "fuse"} & {stage["name"] for stage in apart["stages"]}

    low = [*command, "--precision", "O2", "--precision-dtype", "bf16"]
    assert report(*low)["weight_bytes"] == 128 * 64 * 2
    assert report(*low, "--precision-keep", "product")["weight_bytes"] == 128 * 64 * 4


def test_explain_gives_the_reason_for_a_fallback(cli, tmp_path):
    x, y = value("x", [4], np.float64), value("y", [4], np.float64)
    model = save(tmp_path / "m.onnx", [node("Exp", "x", "y")], [x], [y])
    command = ["explain", model, "--device", "sim"]
    env = {"TENON_SIM_PROFILE": "kunlun"}
    assert "exp" in cli(*command, env=env, status=1).stderr
    result = cli(*command, "--fallback", env=env)
    assert re.search(r"^ +1 +exp +host .*f64", result.stdout, re.MULTILINE)
    assert result.stderr.count("falls back to cpu") == 1


def test_explain_draws_the_stages(cli, report, layer, tmp_path):
    command = ["explain", layer, "--device", "cpu", "--graphviz", "drawn"]
    result = report(*command, "--stage", "place")
    stage = [stage["name"] for stage in result["parts"][0]["stages"]].index("place")
    assert result["files"] == ["drawn/before.dot", f"drawn/{stage:02}-place.dot", "drawn/after.dot"]
    before, placed, after = ((tmp_path / file).read_text() for file in result["files"])
    assert before.startswith('digraph "given"')
    assert placed.startswith('digraph "place"')
    assert "sin mul" in after
    assert "sin mul" not in before
    assert "the choices are" in cli(*command, "--stage", "dance", status=1, cwd=tmp_path).stderr
    assert "--graphviz" in cli("explain", layer, "--stage", "all", status=2).stderr


def test_explain_says_where_a_model_is_cut(cli, report, two_parts):
    result = report("explain", two_parts, "--device", "cpu", "--graphviz", ".")
    first, last = result["parts"]
    assert "where" in first["cut"]
    assert last["cut"] == ""
    assert "./part2-after.dot" in result["files"]
    assert first["cut"] in cli("explain", two_parts, "--device", "cpu").stdout


def test_compare_measures_the_error_that_numpy_does(cli, report, layer, tmp_path):
    low = ["--device", "cpu", "--precision", "O2"]
    cli("run", layer, *low, "-o", tmp_path / "low")
    cli("run", layer, "--device", "cpu", "--skip-passes", "all", "-o", tmp_path / "full")
    tested, baseline = (
        np.load(tmp_path / f"{name}/y.npy").astype(float) for name in ("low", "full")
    )
    error = np.abs(tested - baseline).max() / np.abs(baseline).max()

    result = report("compare", layer, *low, "--tolerance", str(error * 1.01))
    assert result["outputs"][0]["error"] == pytest.approx(error)
    assert (result["agrees"], result["first_diverging_node"]) == (True, None)
    assert not report("compare", layer, *low, "--tolerance", str(error * 0.99), status=1)["agrees"]

    same = ["--against-precision", "O2", "--against-skip-passes", "none", "--tolerance", "0"]
    assert report("compare", layer, *low, *same)["baseline"] == "cpu at O2 in f16"
    assert "yes" in cli("compare", layer, "--device", "sim", "--against", "reference").stdout
    assert "--tolerance" in cli("compare", layer, "--tolerance", "nan", status=2).stderr


@pytest.mark.parametrize("memory", ["0", "1024"])
def test_compare_names_a_planted_fault(cli, report, planted, tmp_path, memory):
    pool = {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1]}
    nodes = [
        node("AveragePool", "x", "unused", **pool),
        node("Conv", "x w", "features"),
        node("AveragePool", "features", "sound", count_include_pad=1, **pool),
        node("AveragePool", "sound", "culprit", **pool),
        node("Add", "culprit sound", "sum"),
        node("Tanh", "sum", "y"),
    ]
    inputs, outputs = [value("x", [1, 2, 5, 5])], [value("sound"), value("y")]
    model = save(tmp_path / "m.onnx", nodes, inputs, outputs, w=normal(2, 2, 1, 1))
    driver, options = planted("padding_always_counted_in_the_average")

    result = report("compare", model, *driver, "--memory", memory, **options)
    assert [output["agrees"] for output in result["outputs"]] == [True, False]
    found = result["first_diverging_node"]
    assert [found[key] for key in ("name", "operator")] == ["culprit", "AveragePool"]
    assert not found["needs_rewrite"]
    assert result["first_lasting_node"] == found
    text = cli("compare", model, *driver, **options)
    assert "First diverging node: culprit (AveragePool" in text.stdout
    assert text.stderr.endswith("tenon: 1 of 2 outputs diverge\n")
    assert report("compare", model, *driver)["agrees"]


def test_compare_names_an_overflow_in_f16(report, tmp_path):
    nodes = [
        node("MatMul", "x large", "fits"),
        node("MatMul", "fits large", "overflows"),
        node("MatMul", "overflows small", "y"),
    ]
    weights = {"large": np.eye(4, dtype=np.float32) * 1000, "small": normal(4, 4) / 1000}
    model = save(tmp_path / "m.onnx", nodes, [value("x", [3, 4])], [value("y")], **weights)
    command = ["compare", model, "--device", "cpu", "--precision", "O3", "--range", "x=0.5:1"]
    found = report(*command, status=1)["first_diverging_node"]
    assert (found["name"], found["value"]["mismatches"]) == ("overflows", 12)
    assert found["value"]["worst"].startswith("at [0, 0] it is inf")
    assert report(*command, "--precision-dtype", "bf16")["agrees"]


def test_compare_tells_a_difference_that_fades_from_one_that_lasts(report, planted, tmp_path):
    nodes = [
        node("Round", "x", "fades"),
        node("Sign", "fades", "healed"),
        node("Mul", "healed x", "same"),
        node("Round", "same", "lasts"),
        node("Sin", "lasts", "y"),
    ]
    model = save(tmp_path / "m.onnx", nodes, [value("x", [2])], [value("y")])
    driver, options = planted("halves_round_away_from_zero")
    result = report("compare", model, *driver, "--range", "x=2.5", **options)
    assert result["first_diverging_node"]["name"] == "fades"
    assert result["first_lasting_node"]["name"] == "lasts"


@pytest.mark.parametrize("memory", ["0", "1024"])
def test_compare_finds_a_difference_that_only_fusion_makes(report, planted, tmp_path, memory):
    # The driver's relu loses a NaN, and the relu inside its linear does not. With that driver on
    # both sides, they agree whenever the product is asked for.
    nodes = [
        node("Sqrt", "x", "root"),
        node("Sin", "root", "wave"),
        node("MatMul", "wave w", "product"),
        node("Relu", "product", "epilogue"),
        node("Cos", "epilogue", "a"),
        node("Add", "a a", "b"),
        node("Sin", "b", "y"),
    ]
    model = save(tmp_path / "m.onnx", nodes, [value("x", [3, 4])], [value("y")], w=normal(4, 4))
    driver, options = planted("relu_swallows_nan")
    command = ["compare", model, *driver, "--against", "faulty", "--memory", memory]
    found = report(*command, **options)["first_diverging_node"]
    assert (found["name"], found["needs_rewrite"]) == ("epilogue", True)
    assert report(*command, "--no-fuse", env=options["env"])["agrees"]


def test_compare_is_exact_for_nan_integers_and_shapes(cli, report, planted, tmp_path):
    nodes = [node("Relu", "x", "y"), node("NonZero", "y", "where")]
    outputs = [value("y"), value("where", dtype=np.int64)]
    model = save(tmp_path / "m.onnx", nodes, [value("x", [3])], outputs)
    np.save(tmp_path / "x.npy", np.float32([np.inf, np.nan, 1]))
    assert "2 of the 3" in cli("compare", model, tmp_path / "x.npy", "--device", "cpu").stderr
    driver, options = planted("relu_swallows_nan")
    y, where = report("compare", model, "x.npy", *driver, **options)["outputs"]
    assert (y["error"], y["mismatches"], y["agrees"]) == (0, 1, False)
    assert where["worst"] == "it is i64 [1, 2], and the baseline has i64 [1, 3]"

    x, y = value("x", [1], np.int64), value("y", [1], np.int64)
    model = save(tmp_path / "m.onnx", [node("Div", "x k", "y")], [x], [y], k=np.int64(-1))
    np.save(tmp_path / "x.npy", np.int64([2**60 + 1]))
    driver, options = planted("int64_passed_through_double")
    [y] = report("compare", model, "x.npy", *driver, "--tolerance", "1", **options)["outputs"]
    assert y["worst"] == f"at [0] it is {-(2**60)}, and the baseline has {-(2**60) - 1}"
