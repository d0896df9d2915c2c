"""Embeds text files in C++.

Usage: embed.py OUTPUT NAMESPACE FUNCTION FILE...

OUTPUT defines NAMESPACE::FUNCTION(), which returns each file's base name and text as a
std::span<const std::pair<std::string_view, std::string_view>>.
"""

import sys
from pathlib import Path

DELIMITER = "tenon_embedded"


def entry(path: Path) -> str:
    text = path.read_text(encoding="utf-8")
    return f'      {{"{path.name}", R"{DELIMITER}({text}){DELIMITER}"}},\n'


def main(output: str, namespace: str, function: str, *files: str) -> None:
    entries = "".join(entry(Path(file)) for file in files)
    Path(output).write_text(
        "#include <span>\n#include <string_view>\n#include <utility>\n\n"
        f"namespace {namespace} {{\n"
        "// NOLINTNEXTLINE(readability-function-size)\n"
        f"std::span<const std::pair<std::string_view, std::string_view>> {function}() {{\n"
        "  static constexpr std::pair<std::string_view, std::string_view> files[] = {\n"
        f"{entries}  }};\n  return files;\n}}\n}}\n",
        encoding="utf-8",
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
