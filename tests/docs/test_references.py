"""What the docs name exists, and what exists is in the docs."""

import contextlib
import functools
import re
import shlex
import tomllib

import pytest

import beliefgate
from beliefgate.dotted import dotted_keys
from beliefgate.scenario_file import built_in_names, parse_settings
from tests.docs.pages import PAGES, ROOT, Page
from tests.docs.reader import CLI, check_extras, check_script, find_command

KEYS = dotted_keys(beliefgate.Scenario)
TABLES = "|".join(sorted({key.partition(".")[0] for key in KEYS if "." in key}))
FOLDERS = "agent|beliefgate|benchmarks|broker|deploy|docs|examples|netem|scripts|tests"
# Pages whose tables leave this off each key.
PREFIXES = {"radio.md": "link.", "evidence.md": "search.motion.", "faults.md": "faults."}

each_page = pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
read = functools.cache(Page)


def options_of(command, nested=False):
    own = {name for option in command.params for name in option.secondary_opts or option.opts}
    below = getattr(command, "commands", {}).values() if nested else ()
    return {name for name in own if name.startswith("--")}.union(*(options_of(sub, True) for sub in below))


def words_in_code(paths=PAGES):
    code = [
        text for path in paths for text in (*read(path).spans(), *(text for _, text in read(path).blocks()))
    ]
    return set(re.findall(r"[\w.-]+", " ".join(code)))


@each_page
def test_links_lead_somewhere(path):
    for link in read(path).links():
        if link.startswith("https://"):
            continue
        file, _, anchor = link.partition("#")
        target = path.parent / file if file else path
        assert target.exists(), link
        assert not anchor or anchor in read(target).anchors(), link


def test_the_readme_lists_every_page():
    assert {ROOT / link for link in read(PAGES[0]).links()} >= set(PAGES[1:])


@each_page
def test_code_within_a_line_names_what_exists(path):
    for span in read(path).spans():
        options = set(re.findall(r"(?<![\w-])--[a-z][\w-]*", span)) - {"--help"}
        if span.startswith("beliefgate "):
            assert options <= options_of(find_command(shlex.split(span)[1:])[0]), span
        elif span.startswith("python "):
            check_script(span.split()[1], span.split()[2:])
        elif span.startswith("pip "):
            check_extras(span)
        else:
            assert options <= options_of(CLI, nested=True), span
        if " --set " in f" {span}" and "KEY=" not in span:
            words = shlex.split(span)
            settings = [words[i + 1] for i, word in enumerate(words[:-1]) if word == "--set"]
            beliefgate.load_scenario(None, parse_settings(settings))
        if sweep := re.match(r"beliefgate sweep ([a-z-]+) ", span):
            assert sweep[1] in built_in_names(), span
        if key := re.match(rf"({TABLES})\.\w+", span):
            assert key[0] in KEYS, span
        if name := re.match(r"beliefgate\.(\w+)", span):
            assert name[1] in beliefgate.__all__, span
        for file in re.findall(rf"(?<![\w/.-])(?:{FOLDERS})/[\w/.]+", span):
            assert (ROOT / file).exists(), span


def test_the_defaults_in_tables_are_the_real_ones():
    scenario, checked = beliefgate.load_scenario(), 0
    for path in PAGES:
        for row in read(path).rows():
            key = PREFIXES.get(path.name, "") + row.get("key", "")
            if key not in KEYS or "default" not in row or key.startswith("search.motion."):
                continue
            with contextlib.suppress(tomllib.TOMLDecodeError):  # it is given in words
                value = tomllib.loads("value = " + row["default"])["value"]
                assert scenario.with_values({key: value}).model_dump() == scenario.model_dump(), key
                checked += 1
    assert checked >= 30


def test_every_scenario_key_is_documented():
    documented = words_in_code()
    for name, prefix in PREFIXES.items():
        words = words_in_code([ROOT / "docs" / name])
        documented |= {table + word for word in words for table in (prefix, f"{prefix}pairs.")}
    tables = {key.rpartition(".")[0] for key in KEYS}
    assert set(KEYS) - tables - documented == set()


def test_every_option_built_in_scenario_and_public_name_is_documented():
    documented = {word.removeprefix("beliefgate.") for word in words_in_code()}
    assert {*options_of(CLI, nested=True), *built_in_names(), *beliefgate.__all__} - documented == set()


@pytest.mark.parametrize("scenario", ["default", "survey"])
def test_every_key_of_a_result_is_documented(scenario):
    assert beliefgate.run(scenario, {"steps": 50}, in_process=True).keys() - words_in_code() == set()
