"""The top of a tree of merges: as plain data for a summary, and as a picture."""

from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from untaught.charts.svg import Scale, color, element, svg, ticks
from untaught.charts.wording import count, number
from untaught.core.arrays import Array

MAX_LEAVES = 40
_LONGEST_NAME = 32


def tree_summary(
    linkage_matrix: Array, names: Sequence[str] | None = None, groups: Array | None = None
) -> dict[str, Any]:
    """The last merges of SciPy's linkage matrix. `names` and `groups` have one entry an item.

    Leaves come in drawing order, and one may stand for a whole branch. A merge is `[left, right,
    height]`, where the leaves are numbered first and the merges after them.
    """
    items = len(linkage_matrix) + 1
    first_shown = max(items, 2 * items - MAX_LEAVES)
    children = linkage_matrix[:, :2].astype(int).tolist()

    def below(top: int, limit: int) -> list[int]:
        found, waiting = [], [top]
        while waiting:
            if (node := waiting.pop()) < limit:
                found.append(node)
            else:
                waiting += children[node - items][::-1]
        return found

    tips, shown = below(2 * items - 2, first_shown), range(first_shown, 2 * items - 1)
    leaves = []
    for tip in tips:
        members = below(tip, items)
        name = names[min(members)] if names else count(len(members), "row")
        if names and len(members) > 1:
            name += f" and {len(members) - 1:,} more"
        among = set() if groups is None else set(groups[members].tolist())
        leaves.append(
            {"name": name, "size": len(members), "group": among.pop() if len(among) == 1 else None}
        )
    place = {node: at for at, node in enumerate([*tips, *shown])}
    merges = [
        [*(place[child] for child in children[row]), float(linkage_matrix[row, 2])]
        for row in range(first_shown - items, items - 1)
    ]
    return {"n_items": items, "leaves": leaves, "merges": merges}


def dendrogram(tree: Mapping[str, Any]) -> Markup:
    """A `tree_summary` drawn with its leaves on the left, and each group in its color."""
    width, margin, top, step = 900, 250, 44, 19
    leaves, merges = tree["leaves"], tree["merges"]
    bottom = top + step * len(leaves)
    levels = ticks(0.0, max((height for *_, height in merges), default=0.0) or 1.0)
    across = Scale(0, levels[-1], margin, width - 36)

    parts = [element("text", "Distance at which branches merge", x=margin, y=12, font_weight=600)]
    for level in levels:
        x = across(level)
        rule = f"M{x:.1f} {top - 6}V{bottom}"
        parts.append(element("path", d=rule, stroke="currentColor", opacity=0.13))
        parts.append(element("text", number(level), x=x, y=32, text_anchor="middle", opacity=0.75))

    nodes = []
    for at, leaf in enumerate(leaves):
        y, name, group = top + step * (at + 0.5), leaf["name"], leaf["group"]
        nodes.append((float(margin), y, group))
        short = name if len(name) <= _LONGEST_NAME else f"{name[:15]}…{name[-16:]}"
        tip = element("title", name)
        parts.append(element("text", tip, short, x=margin - 30, y=y + 4, text_anchor="end"))
        if group is not None:
            style = {"fill": color(group), "font_weight": "700", "text_anchor": "middle"}
            parts.append(element("text", str(group), x=margin - 14, y=y + 4, **style))
    for left, right, height in merges:
        x, pair = across(height), (nodes[left], nodes[right])
        middle = (pair[0][1] + pair[1][1]) / 2
        for start, y, group in pair:
            paint = "gray" if group is None else color(group)
            branch = f"M{start:.1f} {y:.1f}H{x:.1f}V{middle:.1f}"
            parts.append(element("path", d=branch, fill="none", stroke=paint, stroke_width=1.8))
        nodes.append((x, middle, pair[0][2] if pair[0][2] == pair[1][2] else None))
    return svg(width, bottom + 4, f"A tree of merges with {len(leaves)} branches", parts)
