"""What a fact is, how a list of them is stored, and which changes break one."""

from pathlib import Path

# By name. A name's last word is the member, and the words before it name its owner.
Facts = dict[str, str]

# Starts the value of a fact that may come only with its owner, such as a parameter with no default.
REQUIRED = "required"


def write(facts: Facts, path: Path) -> None:
    path.write_text("".join(f"{name}: {facts[name]}".rstrip() + "\n" for name in facts), "utf-8")


def read(path: Path) -> Facts:
    pairs = (line.partition(":") for line in path.read_text("utf-8").splitlines())
    return {name: value.strip() for name, _, value in pairs}


def breaks(released: Facts, current: Facts) -> list[str]:
    """Every difference but an addition that old users can ignore."""
    found = []
    for name, value in released.items():
        if name not in current:
            found.append(f"{name} is gone")
        elif current[name] != value:
            found.append(f"{name} was `{value}` and is `{current[name]}`")
    for name, value in current.items():
        owner = name.rpartition(" ")[0]
        if name not in released and owner in released and value.startswith(REQUIRED):
            found.append(f"{name} cannot be added")
    return found
