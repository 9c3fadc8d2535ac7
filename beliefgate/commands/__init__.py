"""The commands, and the arguments and output that they share. Each imports what it needs only when it runs."""

import json
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from beliefgate.results.result import Result
    from beliefgate.running import Attachment
    from beliefgate.scenario import Scenario

ScenarioArgument = Annotated[
    str | None, typer.Argument(metavar="[SCENARIO]", help="A TOML file, or the name of a built-in scenario.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Set a scenario key, such as link.mean_gap=5."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
InProcessOption = Annotated[
    bool, typer.Option("--in-process", help="No processes or sockets; the same result.")
]
RealtimeOption = Annotated[
    bool, typer.Option("--realtime", help="Run on the wall clock, not in virtual time.")
]
OutOption = Annotated[
    str | None, typer.Option(metavar="DIR", help="Keep the run's record in this new folder.")
]


def prepare_processes(in_process: bool) -> None:
    """Call it first, so that the agents' libraries load while the command's own do."""
    if not in_process:
        from deploy.head_start import start_nursery_early

        start_nursery_early()


def scenario_from(source: str | None, settings: list[str] | None) -> "Scenario":
    from beliefgate.scenario_file import load_scenario, parse_settings

    return load_scenario(source, parse_settings(settings or []))


def warn_of_lost_maps(summaries: Iterable[Mapping[str, Any]], whose: str = "") -> None:
    """A radio that is too slow for a whole map spends its bytes, and leaves the team no wiser than a silent one."""
    if {summary.get("maps_whole_share") for summary in summaries} - {None} == {0}:
        advice = "the link is too slow or too lossy; search.codec=delta and search.policy=evidence need the least of it"
        print(f"beliefgate: {whose}no map arrived whole: {advice}", file=sys.stderr)


def _print_result(result: "Result", as_json: bool) -> None:
    from beliefgate.results.text import result_text

    print(json.dumps(result.summary) if as_json else result_text(result), flush=True)
    warn_of_lost_maps([result])


def run_and_print(scenario: "Scenario", as_json: bool, *attachments: "Attachment", **options: Any) -> None:
    """`conduct`, with progress. An interrupted run prints what it has."""
    from beliefgate.progress import report_labels, report_steps
    from beliefgate.running import Interrupted, conduct

    progress = [report_steps, report_labels] if scenario.mission == "survey" else [report_steps]
    try:
        _print_result(conduct(scenario, attachments=[*progress, *attachments], **options), as_json)
    except Interrupted as interrupted:
        if interrupted.result.history.trail:
            _print_result(interrupted.result, as_json)
        raise
