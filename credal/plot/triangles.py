"""Credal sets on three outcomes, in the triangle of all mass functions."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np

from credal.core.constrained import Constrained
from credal.core.gambles import as_gamble
from credal.core.model import BeliefModel
from credal.core.pmfs import Pmfs
from credal.errors import CredalError
from credal.plot.outline import crossing, outline
from credal.plot.style import (
    FAINT,
    INK,
    LITERAL,
    Axes,
    add_legend,
    caption,
    named_models,
    new_axes,
    next_style,
    place_label,
)

MOST_LINES = 60


def triangle(
    models: Any, points: Mapping[Any, Any] | None = None, *, assessments: bool = True, ax: Axes = None
) -> Axes:
    """Draw credal sets in the probability triangle, whose corners make one outcome certain (Walley, 1991, 4.2).

    A set may be a polygon, a curved region, a segment or a single point.

    Parameters
    ----------
    models : BeliefModel, list of them, or dict from names
    points : dict from names to pmfs, optional
    assessments : bool
        Whether to draw a thin line for each of the first 60 bounds of a model that is made of them. If they incur a
        loss, only the lines are drawn.
    ax : matplotlib.axes.Axes, optional
        Ordinary axes, or those of ``projection="ternary"``. New axes are ternary: ``ax.scatter(p0, p1, p2)`` adds pmfs.

    Examples
    --------
    >>> import credal as cr
    >>> belief = cr.LowerPrevision(["sun", "cloud", "rain"], [cr.Pr("sun").between(0.2, 0.5)])
    >>> triangle(belief, {"uniform": [1 / 3, 1 / 3, 1 / 3]}).get_tlabel()
    'sun'
    """
    import mpltern  # noqa: F401  (It registers the projection.)

    space, pairs = named_models(models, 3)
    if not isinstance(points, Mapping | None):
        raise CredalError("give the points as a dict from names, such as {'uniform': [1/3, 1/3, 1/3]}.")
    marked = {
        name: Pmfs.checked(as_gamble(space, pmf, "pmf")[None], lambda _: "a point")
        for name, pmf in (points or {}).items()
    }
    lines = [_lines(model) if assessments else [] for _, model in pairs]
    shapes = [
        np.zeros((0, 3)) if ends and not model.avoids_partial_loss() else outline(model)
        for (_, model), ends in zip(pairs, lines, strict=True)
    ]
    ax = new_axes(ax, 5.0 + 1.2 * (pairs[0][0] is not None), 4.6, projection="ternary")
    canvas, entries = _ternary(ax), []
    for (name, _), shape, ends in zip(pairs, shapes, lines, strict=True):
        style = next_style(canvas)
        for line in ends:
            canvas.plot(*line.T, color=style["color"], linewidth=0.8, alpha=0.7, linestyle=(0, (4, 2)))
        if len(shape) > 2:
            canvas.fill(*shape.T, color=style["color"], alpha=0.25, linewidth=0, zorder=2)
            shape = np.vstack([shape, shape[:1]])
        # Markers keep a segment, a point or a very small set in sight.
        is_slight = 0 < len(shape) < 3 or (len(shape) and np.ptp(shape, axis=0).max() < 0.02)
        options = {"marker": "o" if is_slight else "", "markersize": 5, "linewidth": 2, "clip_on": False, "zorder": 4}
        entries.append((name, canvas.plot(*shape.T, **options, **style)[0]))
    for name, pmf in marked.items():
        (dot,) = canvas.plot(*pmf.floats.T, "D", color=INK, markersize=4, clip_on=False, zorder=5)
        place_label(canvas, caption(name, 20), *dot.get_xydata()[0], towards=(0, -1.3), fontsize="small")
    _decorate(canvas, [textwrap.fill(caption(label, 32), 11) for label in space])
    add_legend(canvas, entries, bbox_to_anchor=(0.82, 1.0))
    return ax


def _lines(model: BeliefModel) -> list[Any]:
    rows = model._stated_rows() if isinstance(model, Constrained) else None
    gains = np.zeros((0, 3)) if rows is None else rows[:MOST_LINES].gains()[0]
    return [ends for ends in map(crossing, gains) if len(ends) == 2]


def _ternary(ax: Axes) -> Axes:
    """The axes if they are ternary, and otherwise ternary ones that fill them."""
    for candidate in (ax, *ax.child_axes):
        if candidate.name == "ternary":
            return candidate
    ax.set_axis_off()
    return ax.inset_axes([0.08, 0.1, 0.84, 0.78], projection="ternary")


def _decorate(canvas: Axes, labels: list[str]) -> None:
    for axis, label in zip((canvas.taxis, canvas.laxis, canvas.raxis), labels, strict=True):
        axis.set_ticks([0.2, 0.4, 0.6, 0.8])
        axis.set_label_text(label, **LITERAL)
        axis.set_label_rotation_mode("horizontal")
    canvas.tick_params(labelrotation="horizontal", labelsize="small", colors="#666666")
    canvas.grid(color=FAINT, linewidth=0.6)
    canvas.set_axisbelow(True)
