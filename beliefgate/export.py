"""A run's record as files for other tools: tables, an array and a picture."""

import filecmp
import math
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from agent.arrays import Array
from agent.core import AWAY, HIT, NO_LOOK
from beliefgate.record import Record, open_record
from beliefgate.viewer.feed import true_path
from netem.inputs import InputError

_MAX_PANELS = 36
_FORMULA = r"^([=+\-@\t\r])"  # what a spreadsheet would run
_LABEL_COLOURS = {"reject": "#163e8c", "unlabelled": "#4e566a", "keep": "#ffc857"}  # -1, 0 and 1
_WALL_COLOUR = "#6b7488"


def _place(cells: Array, cols: int, prefix: str) -> list[pl.Series]:
    known = pl.Series(cells).replace(AWAY, None)
    return [(known // cols).alias(f"{prefix}row"), (known % cols).alias(f"{prefix}col")]


def steps_table(record: Record) -> pl.DataFrame:
    """A row for each step that each agent took."""
    trail = {name: column[:, 1:].T for name, column in record.trail.items()}
    taken, cols = trail["cell"] != AWAY, record.shape[1]
    step, agent = taken.nonzero()
    looks = pl.Series("hit", trail["look"][taken]).replace(NO_LOOK, None)
    columns = [
        pl.Series("step", step + 1),
        pl.Series("agent", agent),
        *_place(trail["cell"][taken], cols, ""),
    ]
    columns.append((looks == HIT).cast(pl.Int8))
    if "target" in trail:
        columns += _place(trail["target"][taken], cols, "target_")
        columns.append(pl.Series("belief_on_target", trail["score"][taken], nan_to_null=True))
    if "mean" in trail:
        columns.append(pl.Series("true_mean", trail["mean"][taken], nan_to_null=True))
    return pl.DataFrame(columns)


def packets_table(record: Record) -> pl.DataFrame:
    """A row for each burst that went on air, and for each count of packets that were dropped or never sent."""
    rows = [
        (
            record.step_at(time_us),
            time_us / 1e6,
            what,
            None if sender < 0 else sender,
            label,
            count,
            size_bytes,
        )
        for time_us, what, sender, label, count, size_bytes in record.packets
        if what != "opened"
    ]
    names = {
        "step": int,
        "seconds": float,
        "event": str,
        "sender": int,
        "label": str,
        "packets": int,
        "bytes": int,
    }
    return pl.DataFrame(rows, names, orient="row")


def final_views(record: Record) -> Array:
    """Shape (agents, rows, cols). An agent that never reported has NaN for a belief, or no labels."""
    sample = next((view for view in record.views if view is not None), np.zeros(math.prod(record.shape)))
    blank = np.full_like(sample, np.nan if sample.dtype.kind == "f" else 0)
    return np.stack([(blank if view is None else view).reshape(record.shape) for view in record.views])


def _draw_agent(axes: Axes, record: Record, agent: int, view: Array) -> AxesImage:
    walls = ~record.files.get("free", np.ones(record.shape, np.bool_))
    title = f"agent {agent}"
    if view.dtype.kind == "f":
        least = 1 / view.size / 256
        image = axes.imshow(np.maximum(view, least), "inferno", LogNorm(least, 1), interpolation="nearest")
        cells = record.trail["cell"][agent]
        rows, cols = np.divmod(np.where(cells == AWAY, np.nan, cells), record.shape[1])
        axes.plot(cols, rows, color="#7fd8ff", linewidth=0.6, alpha=0.6, label="path")
        title += f": {view.max():.1%} on {divmod(int(view.argmax()), record.shape[1])}" * bool(view.max() > 0)
    else:
        colours = ListedColormap(list(_LABEL_COLOURS.values()))
        image = axes.imshow(view, colours, BoundaryNorm(np.arange(4) - 1.5, 3), interpolation="nearest")
    axes.imshow(np.ma.masked_array(walls, ~walls), ListedColormap([_WALL_COLOUR]), interpolation="nearest")
    if "target" in record.trail:
        target = true_path(record, slice(None))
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
    )
    title += f"{summary['radio_bytes']:,} radio bytes" + f"; {shown} of {len(views)} agents" * (
        shown < len(views)
    )
    figure.suptitle(title, parse_math=False)
    return figure


def _write(record: Record, folder: Path, tables: str) -> None:
    for name, table in (("steps", steps_table(record)), ("packets", packets_table(record))):
        if tables == "parquet":
            table.write_parquet(folder / f"{name}.parquet")
        else:
            table.with_columns(pl.col(pl.String).str.replace(_FORMULA, "'$1")).write_csv(
                folder / f"{name}.csv"
            )
    views = final_views(record)
    np.save(folder / ("beliefs.npy" if views.dtype.kind == "f" else "labels.npy"), views)
    picture(record, views).savefig(folder / "run.png", dpi=120)


def export_record(folder: Path, out: Path, tables: str, force: bool) -> list[Path]:
    """Writes every file or none. One that is there already and differs is kept, unless `force`."""
    with open_record(folder) as record:
        try:
            out.mkdir(parents=True, exist_ok=True)
            drafts = tempfile.TemporaryDirectory(dir=out)
        except OSError as error:
            raise InputError(
                f"cannot write in {out}: {error.strerror}; choose another folder with --out"
            ) from None
        with drafts:
            _write(record, Path(drafts.name), tables)
            moves = {draft: out / draft.name for draft in sorted(Path(drafts.name).iterdir())}
            for draft, final in moves.items():
                if final.is_dir():
                    raise InputError(f"{final} is a folder: move it, or choose another with --out")
                if not force and final.exists() and not filecmp.cmp(draft, final, shallow=False):
                    raise InputError(
                        f"{final} holds something else: use --force, or another folder with --out"
                    )
            return [draft.replace(final) for draft, final in moves.items()]
