"""Teach a perceptron two shapes on the left of its retina, and test it on the right.

python examples/spontaneous_generalization.py --seeds 10 --out generalization.svg
"""

import argparse
from pathlib import Path

import numpy as np

import untaught as ut
from untaught.charts.figure import Figure
from untaught.charts.svg import color, element, svg

HEIGHT, WIDTH, SIZE = 8, 20, 5
TOPS, LEFTS = HEIGHT - SIZE + 1, WIDTH - SIZE + 1
TAUGHT = 2  # The shapes are taught with their left edge in this many columns.
APART = TAUGHT + SIZE - 1  # From this column on, they share no sensor with a taught one.
VIEWERS = ("Plain", "Watched shuffled frames", "Watched moving shapes")

# Both light nine sensors, so brightness cannot tell them apart.
SHAPES = np.zeros((2, SIZE, SIZE))
SHAPES[0, 0], SHAPES[0, :, SIZE // 2] = 1, 1  # T
SHAPES[1, -1], SHAPES[1, :, 0] = 1, 1  # L


def all_stimuli():
    """Retinas, indexed by shape, top edge, left edge and sensor."""
    retinas = np.zeros((2, TOPS, LEFTS, HEIGHT, WIDTH))
    for top, left in np.ndindex(TOPS, LEFTS):
        retinas[:, top, left, top : top + SIZE, left : left + SIZE] = SHAPES
    return retinas.reshape(2, TOPS, LEFTS, -1)


def film(stimuli, random, scenes=60, length=100):
    """In each scene, a random shape drifts a column a frame and bounces off the sides."""
    there_and_back = np.r_[0:LEFTS, LEFTS - 2 : 0 : -1]
    frames = []
    for _ in range(scenes):
        shape, top, start = random.integers([2, TOPS, len(there_and_back)])
        for time in range(start, start + length):
            top = min(max(top + random.integers(-1, 2), 0), TOPS - 1)
            frames.append(stimuli[shape, top, there_and_back[time % len(there_and_back)]])
    return np.array(frames)


def experiment(seed):
    """The share of right answers, by viewer and left edge. All viewers have the same wiring."""
    stimuli, random = all_stimuli(), np.random.default_rng([seed, 1])
    names = np.broadcast_to(np.array(["T", "L"])[:, None, None], stimuli.shape[:3])
    frames = film(stimuli, random)
    shares = []
    for seen in (None, random.permutation(frames), frames):
        model = ut.rl.AlphaPerceptron(threshold=1.0, warm_start=True, random_state=seed)
        if seen is not None:
            model.watch(seen)
        model.fit(stimuli[:, :, :TAUGHT].reshape(-1, HEIGHT * WIDTH), names[:, :, :TAUGHT].ravel())
        answers = model.predict(stimuli.reshape(-1, HEIGHT * WIDTH)).reshape(names.shape)
        shares.append((answers == names).mean(axis=(0, 1)))
    return np.array(shares)


def picture(shares):
    """Three sample retinas, above each viewer's right answers across the retina."""
    step, title = 560 / LEFTS, "Right answers by position of the shape"
    parts = []
    samples = [("Taught", 0, 0), ("Weak: some sensors shared", 1, 3), ("Pure: none shared", 0, 13)]
    for index, (name, shape, left) in enumerate(samples):
        x = 60 + 200 * index
        parts.append(element("text", name, x=x, y=16, font_weight=600))
        for width in (WIDTH, APART):
            box = {"width": 8 * width, "height": 8 * HEIGHT}
            parts.append(element("rect", x=x, y=24, fill="gray", opacity=0.15, **box))
        for row, column in np.argwhere(SHAPES[shape]).tolist():
            parts.append(
                element("rect", x=x + 8 * (left + column), y=32 + 8 * row, width=7, height=7)
            )
    parts.append(element("text", title, x=60, y=120, font_weight=600))
    for name, start, end in (
        ("taught", 0, TAUGHT),
        ("weak", TAUGHT, APART),
        ("pure", APART, LEFTS),
    ):
        x, width = 60 + start * step, (end - start) * step - 3
        parts.append(element("rect", x=x, y=130, width=width, height=210, fill="gray", opacity=0.1))
        parts.append(element("text", name, x=x + width / 2, y=330, text_anchor="middle"))
    for level, name in ((0, "0%"), (0.5, "chance"), (1, "100%")):
        y = 340 - 200 * level
        parts.append(element("path", d=f"M60 {y}h557", stroke="currentColor", opacity=0.25))
        parts.append(element("text", name, x=54, y=y + 4, text_anchor="end"))
    xs = 60 + (np.arange(LEFTS) + 0.5) * step
    parts += [element("text", str(at), x=x, y=356, text_anchor="middle") for at, x in enumerate(xs)]
    parts.append(element("text", "Column of the left edge", x=340, y=374, text_anchor="middle"))
    for index, name in enumerate(VIEWERS):
        line = " ".join(
            f"{x:.1f},{340 - 200 * y:.1f}" for x, y in zip(xs, shares[index], strict=True)
        )
        x, pen = (60, 190, 420)[index], {"stroke": color(index), "stroke_width": 2.5}
        parts.append(element("polyline", points=line, fill="none", **pen))
        parts += [element("path", d=f"M{x} 396h20", **pen), element("text", name, x=x + 26, y=400)]
    return Figure(svg(640, 412, title, parts), title)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=10, help="how many runs to average")
    parser.add_argument("--out", type=Path, default=Path("generalization.svg"))
    options = parser.parse_args()
    if options.seeds < 1:
        parser.error("--seeds must be 1 or more")
    if options.out.exists() or options.out.suffix not in (".svg", ".html"):
        parser.error("--out must name a new file that ends in .svg or .html")

    runs = np.array([experiment(seed) for seed in range(options.seeds)])
    for name, shares in zip(VIEWERS, runs.swapaxes(0, 1), strict=True):
        taught, weak, pure = (part.mean(axis=1) for part in np.split(shares, [TAUGHT, APART], 1))
        print(
            f"{name:24} taught {taught.mean():.0%}, weak {weak.mean():.0%}, "
            f"pure {pure.mean():.0%} (runs: {pure.min():.0%} to {pure.max():.0%})"
        )
    print(f"Chance is 50%. Wrote {picture(runs.mean(axis=0)).save(options.out)}.")


if __name__ == "__main__":
    main()
