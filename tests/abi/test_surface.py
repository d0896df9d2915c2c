"""Whatever a release recorded still holds, and a planted break would be found."""

import shutil

import pytest

from surface import abigail, facts, headers, names, operators, programs, release

RELEASES = sorted(release.RELEASES.iterdir())
EACH_RELEASE = pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
LATEST = RELEASES[-1]


@EACH_RELEASE
@pytest.mark.parametrize("part", release.PARTS)
def test_a_part_has_only_grown(folder, part, build_dir):
    recorded = facts.read(folder / f"{part}.txt")
    assert len(recorded) > 10
    assert facts.breaks(recorded, release.PARTS[part](build_dir)) == []


@EACH_RELEASE
def test_libabigail_finds_only_appends(folder):
    assert abigail.breaks(folder, release.HEADERS) == ""


@EACH_RELEASE
def test_the_copy_of_the_headers_is_what_was_recorded(folder):
    assert headers.facts_of(folder / "include") == facts.read(folder / "layout.txt")


def test_every_symbol_has_a_version(build_dir):
    versions = {name.split(" ")[1] for name in programs.symbol_facts(build_dir)}
    assert all(version.startswith("TENON_1.") for version in versions)


def edited(source, target, name, old, new):
    """A copy of a folder, with one change to one of its files."""
    shutil.copytree(source, target)
    text = (target / name).read_text()
    assert old in text
    (target / name).write_text(text.replace(old, new, 1))
    return target


LAST_OF_LAUNCH = '  uint64_t workspace_offset; /* a multiple of the device\'s "alignment" */\n'
TRIM = "TN_EXPORT tn_status tn_device_trim(tn_device* device);"
# The header, the old text and the new, and whether libabigail can see it.
BREAKS = {
    "an inserted field": (
        "tenon.h",
        "  const int64_t* symbols;",
        "  void* more; const int64_t* symbols;",
        True,
    ),
    "swapped fields": (
        "driver.h",
        "  uint32_t abi_major;\n  uint32_t abi_minor;",
        "uint32_t abi_minor; uint32_t abi_major;",
        True,
    ),
    "a field of another type": (
        "driver.h",
        "  uint64_t workspace_size;",
        "double workspace_size;",
        True,
    ),
    "a longer frozen struct": (
        "tenon.h",
        "  const void* scalar;",
        "const void* scalar; void* more;",
        True,
    ),
    "a removed function": ("tenon.h", TRIM, "", True),
    "a new parameter": ("tenon.h", TRIM, TRIM.replace(");", ", uint64_t keep);"), True),
    "an extension's changed function": ("driver.h", "int64_t* out_ns);", "double* out_ns);", True),
    "a change beside an append": (
        "tenon.h",
        LAST_OF_LAUNCH,
        "double workspace_offset; void* more;",
        True,
    ),
    "a renumbered constant": (
        "types.h",
        "#define TN_ERROR_TIMEOUT 7",
        "#define TN_ERROR_TIMEOUT 14",
        False,
    ),
    "a renamed extension": ("driver.h", "tenon.batch.1", "tenon.batches.1", False),
}
APPENDS = {
    "a field": ("tenon.h", LAST_OF_LAUNCH, LAST_OF_LAUNCH + "void* more;"),
    "a function": ("tenon.h", TRIM, TRIM + "TN_EXPORT void tn_device_nap(tn_device* device);"),
    "a constant": ("types.h", "#define TN_OK 0", "#define TN_OK 0\n#define TN_ERROR_LATE 14"),
}


def judge_headers(tmp_path, header, old, new):
    changed = edited(LATEST / "include", tmp_path / "include", f"tenon/{header}", old, new)
    layout = facts.breaks(facts.read(LATEST / "layout.txt"), headers.facts_of(changed))
    return layout, abigail.breaks(LATEST, changed)


@pytest.mark.parametrize("name", BREAKS)
def test_a_planted_break_of_the_headers_is_found(name, tmp_path):
    *change, is_seen_by_libabigail = BREAKS[name]
    layout, report = judge_headers(tmp_path, *change)
    assert layout != []
    assert "changes summary" in report or not is_seen_by_libabigail


@pytest.mark.parametrize("name", APPENDS)
def test_a_planted_append_is_allowed(name, tmp_path):
    assert judge_headers(tmp_path, *APPENDS[name]) == ([], "")


GELU_CHOICES = 'choices = ["none", "tanh"]'


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("activations.toml", 'name = "silu"', 'name = "swish"', "silu@1 is gone"),
        ("activations.toml", 'default = "none"', 'default = "tanh"', "gelu@1 approximation was"),
        ("activations.toml", GELU_CHOICES, GELU_CHOICES[:-1] + ', "fast"]', "fast cannot be added"),
        ("normalization.toml", ", optional = true", "", "was `optional"),
    ],
)
def test_a_planted_break_of_a_schema_is_found(file, old, new, message, root, tmp_path):
    changed = edited(root / "api/schemas", tmp_path / "schemas", file, old, new)
    found = facts.breaks(facts.read(LATEST / "operators.txt"), operators.schema_facts(changed))
    assert any(message in line for line in found), found


def test_a_planted_break_of_a_primitive_is_found(root, tmp_path):
    source, page = root / "kernels/primitives", root / "docs/kernel-primitives.md"
    changed = edited(
        source, tmp_path / "primitives", "memory.h", " tn_read(", " tn_read(int more, "
    )
    [found] = facts.breaks(
        facts.read(LATEST / "dialect.txt"), operators.dialect_facts(changed, page)
    )
    assert found.startswith("tn_read was")


def test_a_planted_break_of_a_name_is_found(root, tmp_path):
    include = edited(release.HEADERS, tmp_path / "include", "tenon/tenon.h", '".members"', '".all"')
    manual = edited(root / "docs", tmp_path / "docs", "devices.md", "| `isa` |", "| `build` |")
    found = facts.breaks(facts.read(LATEST / "names.txt"), names.facts_of(include, manual))
    assert found == ["manual isa is gone", "tenon.h step.members is gone"]


def test_a_planted_break_of_python_is_found(root, monkeypatch):
    monkeypatch.setattr("tenon.devices", lambda kind: [])
    monkeypatch.delattr("tenon.Tensor.numpy")
    found = facts.breaks(facts.read(LATEST / "python.txt"), programs.python_facts(root))
    assert {"tenon.devices kind cannot be added", "tenon.Tensor.numpy is gone"} <= set(found)


def test_an_attribute_of_an_instance_is_recorded(root):
    assert {"tenon.Device.stream", "tenon.Communicator.rank"} <= set(programs.python_facts(root))


def test_a_function_cannot_join_a_released_version(build_dir):
    current = programs.symbol_facts(build_dir)
    recorded = facts.read(LATEST / "symbols.txt")
    assert (
        facts.breaks(recorded, current | {"libtenon.so.1 TENON_9.9 tn_nap": facts.REQUIRED}) == []
    )
    assert (
        facts.breaks(recorded, current | {"libtenon.so.1 TENON_1.0 tn_nap": facts.REQUIRED}) != []
    )
