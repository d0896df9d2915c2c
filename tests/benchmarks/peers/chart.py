"""Draws the latest speed-ups of the other benchmarks as one picture."""

from matplotlib import rc_context
from matplotlib.figure import Figure

from peers.race import RECORDS, read_records, setting

COLOURS = {"ONNX Runtime": "#2f6fb0", "llama.cpp": "#c8772e"}


def draw() -> None:
    records = {what: entry for what, entry in read_records().items() if entry["peer"] in COLOURS}
    if not records:
        raise SystemExit("there is nothing to draw: run the other benchmarks of peers first")
    figure = Figure(figsize=(8, 1 + 0.22 * len(records)), layout="constrained")
    axes = figure.subplots()
    for peer, colour in COLOURS.items():
        rows = {
            what: entry["quartiles"] for what, entry in records.items() if entry["peer"] == peer
        }
        if not rows:
            continue
        low, middle, high = zip(*rows.values(), strict=True)
        errors = [
            [b - a for a, b in zip(*pair, strict=True)] for pair in ((low, middle), (middle, high))
        ]
        bars = axes.barh(list(rows), middle, xerr=errors, color=colour, label=f"over {peer}")
        axes.bar_label(bars, fmt="%.2f", padding=3, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.margins(x=0.08, y=0.01)
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(fontsize=8, frameon=False, loc="upper right")
    axes.set_xlabel(
        f"Tenon's speed over the peer's: medians and quartiles\n{setting()}", fontsize=8
    )
    path = RECORDS.with_suffix(".svg")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "tenon"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
    print(f"drew {path}")
