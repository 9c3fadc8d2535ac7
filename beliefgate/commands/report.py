"""`beliefgate report`."""

from typing import Annotated

import typer


def report(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A sweep's folder.")],
    out: Annotated[str | None, typer.Option(metavar="FILE", help="By default DIR/report.html.")] = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="[KEY=]VALUE", help="What to test against; by default the first policy."),
    ] = None,
) -> None:
    """Write one HTML page about a sweep: means, tests and plots."""
    from beliefgate.reports import building

    print(building.report(folder, out, baseline=baseline))
