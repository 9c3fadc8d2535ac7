"""A picture of how a run ended."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from agent.arrays import Array
from agent.core import AWAY
from beliefgate.record import Record

_MAX_PANELS = 36
_LABEL_COLOURS = {"reject": "#163e8c", "unlabelled": "#4e566a", "keep": "#ffc857"}  # -1, 0 and 1
_WALL_COLOUR = "#6b7488"


def _draw_agent(axes: Axes, record: Record, agent: int, view: Array) -> AxesImage:
    walls = ~record.files.get("free", np.ones(record.shape, np.bool_))
    title = f"agent {agent}"
    if view.dtype.kind == "f":
        least = 1 / view.size / 256
        image = axes.imshow(np.maximum(view, least), "inferno", LogNorm(least, 1), interpolation="nearest")
        cells = record.trail["cell"][agent]
        rows, cols = np.divmod(np.where(cells == AWAY, np.nan, cells), record.shape[1])
        axes.plot(cols, rows, color="#7fd8ff", linewidth=0.6, alpha=0.6, label="path")
        if view.max() > 0:  # or else it never reported
            title += f": {view.max():.1%} on {divmod(int(view.argmax()), record.shape[1])}"
    else:
        colours = ListedColormap(list(_LABEL_COLOURS.values()))
        image = axes.imshow(view, colours, BoundaryNorm(np.arange(4) - 1.5, 3), interpolation="nearest")
    axes.imshow(np.ma.masked_array(walls, ~walls), ListedColormap([_WALL_COLOUR]), interpolation="nearest")
    if "target" in record.trail:
        target = record.true_path(slice(None))
        rows, cols = np.divmod(target[target != AWAY][-1:], record.shape[1])
        axes.plot(cols, rows, "o", markersize=10, fillstyle="none", color="#5dffa0", label="target")
    axes.set_title(title, fontsize=10)
    return image


def picture(record: Record, views: Array) -> Figure:
    """Each agent's last belief and its path, or its labels."""
    shown = min(len(views), _MAX_PANELS)
    across = shown if shown <= 4 else math.ceil(math.sqrt(shown))
    down = math.ceil(shown / across)
    figure = Figure((3.2 * across + 1.6, 3.2 * down + 0.9), layout="constrained")
    panels = [figure.add_subplot(down, across, agent + 1) for agent in range(shown)]
    images = [_draw_agent(axes, record, agent, views[agent]) for agent, axes in enumerate(panels)]
    bar = figure.colorbar(images[0], ax=panels, shrink=0.8)
    if views.dtype.kind == "f":
        bar.set_label("belief")
        figure.legend(handles=panels[0].get_lines(), loc="outside lower center", ncols=2, frameon=False)
    else:
        bar.set_ticks(range(-1, 2), labels=list(_LABEL_COLOURS))
    summary = record.summary
    title = (
        f"{summary.get('policy', summary['mission'])}, seed {summary['seed']}, step {summary['steps']:,}\n"
        f"{summary['radio_bytes']:,} radio bytes"
    )
    if shown < len(views):
        title += f"; {shown} of {len(views)} agents"
    figure.suptitle(title, parse_math=False)
    return figure
