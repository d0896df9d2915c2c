"""Names from models and drivers stay text, as the real parser of each format reads it."""

import html.parser
import json
import os
import pty
import subprocess
from xml.etree import ElementTree

import numpy as np
import onnx_bytes
import pytest

import tenon

MARKUP = "\"'<b>&amp;]]>--></td>*/\\n\\N\\"
NAME = f"芯{MARKUP}\n\r\x1b[2J\x7f\x9b\u202e\uffff".encode() + b"\xff\xe4\xb8"
SHOWN = rf"芯{MARKUP}\x0a\x0d\x1b[2J\x7f\xc2\x9b\xe2\x80\xae\xef\xbf\xbf\xff\xe4\xb8"
DECODED = NAME.decode(errors="replace")

# The template, with TEXT for its description and for the failure of every launch.
DRIVER = """
#define tenon_driver_entry template_entry
#include "driver.c"
#undef tenon_driver_entry

static const tn_driver* plain;

static tn_status describe(uint32_t index, tn_driver_device_info* out_info) {
  const tn_status status = plain->enumerate(index, out_info);
  strcpy(out_info->description, getenv("TEXT"));
  return status;
}

static tn_status refuse(tn_driver_device* device, tn_driver_stream* stream,
                        const tn_driver_launch* call) {
  return host->fail(TN_ERROR_DRIVER, 0, getenv("TEXT"));
}

tn_status tenon_driver_entry(const tn_driver_host* given, const tn_driver** out_driver) {
  static tn_driver changed;
  const tn_status status = template_entry(given, &plain);
  changed = *plain;
  changed.enumerate = describe;
  changed.launch = refuse;
  *out_driver = &changed;
  return status;
}
"""


@pytest.fixture(scope="module")
def odd_driver(root, tmp_path_factory):
    """The environment in which it is the device mychip."""
    folder = tmp_path_factory.mktemp("driver")
    template = root / "bindings/cli/new_driver/template"
    (folder / "mychip.toml").write_bytes((template / "mychip.toml").read_bytes())
    options = ["-shared", "-fPIC", "-I", template, "-I", root / "api/include", "-x", "c", "-"]
    command = ["cc", *options, "-o", folder / "libtenon_mychip.so"]
    subprocess.run(command, input=DRIVER, text=True, check=True)
    return {"TENON_DRIVER_PATH": str(folder), "TEXT": os.fsdecode(NAME)}


@pytest.fixture
def odd_model(tmp_path):
    path = tmp_path / "model.onnx"
    steps = [("Exp", b"1" + NAME), ("Neg", b"2" + NAME), ("Abs", b"3" + NAME)]
    path.write_bytes(onnx_bytes.chain(steps, first=NAME))
    return path


def is_harmless(result):
    return (result.stdout + result.stderr).replace("\n", "").isprintable()


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, [name for name, _ in attributes]))

    def handle_data(self, data):
        self.text += data


def test_the_list_of_devices(cli, odd_driver, tmp_path):
    (tmp_path / os.fsdecode(b"\x1b[2J\xff.toml")).write_text('"\\u001b[2J" = 1')
    env = odd_driver | {"TENON_DRIVER_PATH": f"{odd_driver['TENON_DRIVER_PATH']}:{tmp_path}"}
    table = cli("devices", env=env)
    assert is_harmless(table)
    assert SHOWN in table.stdout
    assert r"\x1b[2J\xff.toml" in table.stdout

    report = cli("devices", "--json", env=env)
    assert is_harmless(report)
    assert DECODED in [device["description"] for device in json.loads(report.stdout)["devices"]]
    assert is_harmless(cli("ops", "--device", "abacus", env=env, status=1))


def test_the_reports_of_the_kit(cli, odd_driver, tmp_path):
    def run(env):
        selection = ["--device", "mychip", "--filter", "operators/add/f32/plain"]
        reports = ["--json", "r.json", "--junit", "r.xml", "--html", "r.html"]
        return cli("conformance", *selection, *reports, env=env, cwd=tmp_path, status=1)

    run(odd_driver | {"TEXT": "plain"})
    plain_tags = Page(tmp_path / "r.html").tags
    result = run(odd_driver)
    in_lines = SHOWN.replace(r"\x0a", "\n")

    assert is_harmless(result)
    assert SHOWN in result.stdout
    report = json.loads((tmp_path / "r.json").read_bytes())
    assert report["device"]["description"] == DECODED
    assert report["cases"][0]["message"].endswith(DECODED)
    [failure] = ElementTree.parse(tmp_path / "r.xml").iter("failure")
    assert failure.get("message").endswith(in_lines)
    page = Page(tmp_path / "r.html")
    assert page.tags == plain_tags
    assert page.text.count(in_lines) >= 2


def test_drawings(cli, odd_model, tmp_path):
    result = cli("explain", odd_model, "--device", "cpu", "--steps", "-o", tmp_path)
    assert is_harmless(result)
    drawn = subprocess.run(["dot", "-Tsvg", tmp_path / "before.dot"], capture_output=True)
    assert (drawn.returncode, drawn.stderr) == (0, b"")
    picture = ElementTree.fromstring(drawn.stdout)
    # The input, three nodes and the output.
    assert len(picture.findall(".//{*}g[@class='node']")) == 5
    assert sum(f"芯{MARKUP}" in line.text for line in picture.iterfind(".//{*}text")) >= 4


def test_a_long_name_is_drawn():
    graph = tenon.Graph()
    graph.output("y", tenon.ops.neg(graph.input("长" * 10_000, [1], "f32")))
    drawing = graph.compile("cpu", explain=True).stages[0].graphviz
    drawn = subprocess.run(["dot", "-Tsvg"], input=drawing.encode(), capture_output=True)
    assert (drawn.returncode, drawn.stderr) == (0, b"")


def test_traces(cli, odd_model, tmp_path):
    trace = tmp_path / "trace.json"
    cli("run", odd_model, "--device", "cpu", "--no-fuse", env={"TENON_TRACE": str(trace)})
    labels = {event["args"].get("label") for event in json.loads(trace.read_bytes())}
    assert "2" + DECODED in labels


def test_no_name_reaches_the_source_of_a_kernel(cli, odd_model, tmp_path):
    cli("run", odd_model, "--device", "opencl", env={"TENON_CACHE_DIR": str(tmp_path)})
    # An entry of the cache holds the whole source.
    [entry] = [path.read_bytes() for path in (tmp_path / "kernels").iterdir()]
    assert b"fused" in entry
    assert "芯".encode() not in entry


def test_a_session_runs_with_the_names_that_it_gives(odd_model):
    session = tenon.InferenceSession(odd_model)
    [given], [wanted] = session.get_inputs(), session.get_outputs()
    for names in (None, [wanted.name]):
        [result] = session.run(names, {given.name: np.zeros(4, np.float32)})
        assert result.tolist() == [1] * 4


def test_a_name_that_c_would_cut_short_is_refused():
    with pytest.raises(tenon.InvalidDataError, match="null character"):
        tenon.InferenceSession(onnx_bytes.chain([("Neg", b"x\0y")]))


def test_generate_escapes_a_models_errors(cli, write_model, tmp_path):
    template = '{{ raise_exception("\x1b[2J\u202e") }}'
    (write_model(tmp_path) / "chat_template.jinja").write_text(template, encoding="utf-8")
    result = cli("generate", "--device", "cpu", "--model", tmp_path, "x", status=1)
    assert r"\x1b[2J\xe2\x80\xae" in result.stderr


def test_generated_text_cannot_steer_a_terminal(cli, program, write_model, tmp_path):
    arguments = ["generate", "--device", "cpu", "--model", write_model(tmp_path, "好\x1b[2J"), "x"]
    assert cli(*arguments).stdout == "好\x1b[2J\n"
    screen, terminal = pty.openpty()
    subprocess.run([program, *arguments], stdout=terminal, check=True)
    os.close(terminal)
    with os.fdopen(screen, encoding="utf-8") as shown:
        assert shown.readline() == "好\\x1b[2J\n"
