"""Choosing among a benchmark's lines."""

from collections.abc import Mapping
from typing import TypeVar

Part = TypeVar("Part")


def choose(piece: str, parts: Mapping[str, Part]) -> dict[str, Part]:
    """Those whose titles hold the piece, of which there must be one."""
    if chosen := {title: part for title, part in parts.items() if piece in title}:
        return chosen
    raise SystemExit(f"no title holds '{piece}'; they are:\n  " + "\n  ".join(parts))
