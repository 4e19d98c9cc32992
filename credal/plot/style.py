"""What all pictures share: axes, colours, legends, and labels that stay text."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from credal.core.model import BeliefModel
from credal.core.report import label_text
from credal.core.space import Space
from credal.errors import CredalError

Axes: TypeAlias = Any
"""Matplotlib's axes. The library is imported only when something is drawn."""

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Those of Okabe and Ito (2008), which colour-blind readers can tell apart."""
DASHES = ("-", "--", "-.", ":")
INK, FAINT = "#333333", "#dddddd"
LITERAL = {"parse_math": False, "usetex": False}
LONGEST_LABEL = 40
_SERIES = "credal series"


def new_axes(ax: Axes, width: float = 6.0, height: float = 3.8, **options: Any) -> Axes:
    """The user's axes, or those of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout="constrained").add_subplot(**options)


def tidy(ax: Axes, xlabel: str, ylabel: str, grid: str = "y") -> None:
    ax.set_xlabel(xlabel, **LITERAL)
    ax.set_ylabel(ylabel, **LITERAL)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis=grid, color=FAINT, linewidth=0.6)
    ax.set_axisbelow(True)


def caption(label: Any, most: int = LONGEST_LABEL) -> str:
    """A label short enough to draw. Both ends are kept, since labels often differ only at one."""
    text = label_text(label)
    return text if len(text) <= most else f"{text[: most // 2]}\N{HORIZONTAL ELLIPSIS}{text[1 - most // 2 :]}"


def named(things: Any, noun: str) -> list[tuple[str | None, Any]]:
    """One thing, a list, or a dict from names, as pairs of a name for the legend and a thing."""
    pairs: list[tuple[str | None, Any]] = [(None, things)]
    if isinstance(things, Mapping):
        pairs = [(caption(name), thing) for name, thing in things.items()]
    elif isinstance(things, list | tuple):
        pairs = [(f"{noun} {n}" if len(things) > 1 else None, thing) for n, thing in enumerate(things, 1)]
    if not pairs:
        raise CredalError(f"there is no {noun} to draw.")
    return pairs


def named_models(models: Any, size: int | None = None) -> tuple[Space, list[tuple[str | None, BeliefModel]]]:
    """The common space of some models, which must have `size` outcomes if that is given, and the named models."""
    pairs = named(models, "model")
    for _, model in pairs:
        if not isinstance(model, BeliefModel):
            raise CredalError(f"draw a belief model, a list of them or a dict from names, not {type(model).__name__}.")
        pairs[0][1].space.require_same(model.space)
    space = pairs[0][1].space
    if size is not None and space.size != size:
        raise CredalError(
            f"this picture needs {size} outcomes, and the model has {space.size:,}. "
            "Group outcomes with model.map, or use credal.plot.intervals."
        )
    return space, pairs


def next_style(ax: Axes) -> dict[str, Any]:
    """A colour and a dash not yet used on these axes. Give them to exactly one line of the series."""
    n = sum(line.get_gid() is not None and line.get_gid().startswith(_SERIES) for line in ax.lines)
    return {"color": COLOURS[n % len(COLOURS)], "linestyle": DASHES[n % len(DASHES)], "gid": f"{_SERIES} {n}"}


def add_legend(ax: Axes, entries: Iterable[tuple[str | None, Any]], **placement: Any) -> None:
    """Add the named artists to the legend, which stands beside the axes so that it hides nothing."""
    old = ax.get_legend()
    before = zip((text.get_text() for text in old.get_texts()), old.legend_handles, strict=True) if old else ()
    shown = [(name, artist) for name, artist in itertools.chain(before, entries) if name is not None]
    if shown:
        # The names are set afterwards, because a legend drops those that start with an underscore.
        placement = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False, **placement}
        legend = ax.legend([artist for _, artist in shown], ["name"] * len(shown), **placement)
        for text, (name, _) in zip(legend.get_texts(), shown, strict=True):
            text.set(text=name, **LITERAL)


def place_label(ax: Axes, text: str, *point: float, towards: tuple[float, float] = (1, 1), **options: Any) -> None:
    """Write beside a point in data coordinates, on the side given by the signs of `towards`."""
    from matplotlib.patheffects import withStroke

    x, y = towards
    ax.annotate(
        text,
        point,
        xytext=(4 * x, 4 * y),
        textcoords="offset points",
        ha="left" if x > 0 else "right" if x < 0 else "center",
        va="bottom" if y > 0 else "top" if y < 0 else "center",
        path_effects=[withStroke(linewidth=2, foreground="white")],
        **{"color": INK, "zorder": 6, **LITERAL, **options},
    )
