"""Each public header stands alone, in strict C99 and in C++, and no struct has implicit padding."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

INCLUDE = Path(__file__).resolve().parents[2] / "api/include"
HEADERS = sorted(path.name for path in (INCLUDE / "tenon").glob("*.h"))
STRICT = ["-pedantic-errors", "-Wall", "-Wextra", "-Wpadded", "-Wshadow", "-Wundef", "-Werror"]
COMPILERS = {
    "c": [*shlex.split(os.environ.get("CC", "cc")), "-std=c99", "-Wstrict-prototypes"],
    "c++": [*shlex.split(os.environ.get("CXX", "c++")), "-std=c++11"],
}


def compile_text(language, text):
    command = [*COMPILERS[language], *STRICT, f"-I{INCLUDE}", "-fsyntax-only", "-x", language, "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True)


@pytest.mark.parametrize("language", COMPILERS)
@pytest.mark.parametrize("header", HEADERS)
def test_a_header_compiles_alone_and_twice(header, language):
    result = compile_text(language, f"#include <tenon/{header}>\n" * 2)
    assert result.returncode == 0, result.stderr


def test_planted_padding_is_found():
    result = compile_text("c", "#include <stdint.h>\nstruct gap { uint32_t a; uint64_t b; };\n")
    assert result.returncode != 0
    assert "padd" in result.stderr
