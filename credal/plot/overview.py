"""The picture of a whole table, as the command saves it."""

import io
import warnings
from typing import NamedTuple

import numpy as np

from credal.core.model import BeliefModel
from credal.plot.bars import MOST_LABELS, draw_bars, event_bounds, height_of, width_of
from credal.plot.cones import cone
from credal.plot.triangles import triangle


class Answer(NamedTuple):
    """The bounds that one row of a table gets."""

    name: str
    lower: float
    upper: float
    is_question: bool
    is_probability: bool


def render(model: BeliefModel, answers: list[Answer], kind: str) -> bytes:
    """A file of the given kind: the model on the left, and its answers on the right. It needs no display."""
    from matplotlib.figure import Figure

    # Probabilities and payoffs have different scales, and so get a chart each.
    shown = [answer for answer in answers if answer.is_question] or answers
    groups = [group for wanted in (True, False) if (group := [a for a in shown if a.is_probability == wanted])]
    heights = [height_of(len(group)) for group in groups]
    size = model.space.size
    height = max(sum(heights), 4.4 if size < 4 else height_of(min(size, MOST_LABELS)))
    widths = [width_of(model.space.labels), *([width_of([answer.name for answer in shown])] if groups else [])]
    figure = Figure((sum(widths), height), layout="constrained")
    left, *right = figure.subfigures(1, len(widths), squeeze=False, width_ratios=widths)[0]
    if size in (2, 3):
        (cone if size == 2 else triangle)(model, ax=left.add_subplot())
    else:
        draw_bars(left.add_subplot(), model.space.labels, [(None, event_bounds(model, np.equal))], True)
    left.suptitle({2: "Desirable gambles", 3: "Credal set"}.get(size, "Outcomes"))
    for side in right:
        side.suptitle("Questions" if shown[0].is_question else "Assessments")
        panels = side.subplots(len(groups), squeeze=False, height_ratios=[len(group) + 1 for group in groups])[:, 0]
        for ax, group in zip(panels, groups, strict=True):
            bounds = np.array([(answer.lower, answer.upper) for answer in group]).T
            draw_bars(ax, [answer.name for answer in group], [(None, bounds)], group[0].is_probability)
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The box drawn in its place says as much.
        figure.savefig(buffer, format=kind, dpi=150)
    return buffer.getvalue()
