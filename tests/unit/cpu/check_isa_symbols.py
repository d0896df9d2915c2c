"""Checks that a build of the vector kernels exports nothing outside its own namespace.

The linker keeps one copy of an inline function or a template. If that were the copy compiled for
AVX-512, the driver would crash on other processors, and no test on this one could tell.

Usage: check_isa_symbols.py NM ISA LIBRARY
"""

import subprocess
import sys

nm, isa, library = sys.argv[1:]
listing = subprocess.check_output(
    [nm, "--defined-only", "--extern-only", "--portability", library], text=True
)
symbols = [line.split()[0] for line in listing.splitlines() if line and not line.endswith(":")]
mangled_namespace = f"5tenon3cpu{len(isa)}{isa}"
cpp_symbols = [symbol for symbol in symbols if symbol.startswith("_Z")]
strays = [symbol for symbol in cpp_symbols if mangled_namespace not in symbol]
if strays or not cpp_symbols:
    sys.exit(
        f"the {isa} kernels define {len(cpp_symbols)} symbols; outside their namespace: {strays}"
    )
