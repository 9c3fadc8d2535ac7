"""Every block of the docs and every example works as it is written. reader.py has the rules."""

import ast
import re
import runpy

import pytest

from tests.docs.pages import PAGES, ROOT, Page

EXAMPLES = sorted(path for path in (ROOT / "examples").iterdir() if path.is_file())
PRINTS = {"own_protocol.py": r"every word gets through in the end \{'ack': .*'loss': "}


@pytest.mark.parametrize("page", [page for page in PAGES if Page(page).blocks()], ids=lambda page: page.name)
def test_a_page_can_be_followed(reader, page):
    reader.follow(Page(page).blocks())


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example_runs(reader, capsys, example):
    reader.command(["cd", "examples"])
    text = example.read_text(encoding="utf-8")
    if example.suffix == ".toml":
        reader.toml(text)
    elif example.name.startswith("test_"):
        reader.command(["pytest", example.name])
    else:
        runpy.run_path(example.name, run_name="__main__")
        assert re.match(PRINTS.get(example.name, "$"), capsys.readouterr().out)
        text = ast.get_docstring(ast.parse(text))
    reader.follow(("sh", command) for command in re.findall(r"\bbeliefgate [a-z]+ .*", text))


@pytest.mark.parametrize(
    ("language", "text", "complaint"),
    [
        ("sh", "beliefgate walk", "no command walk"),
        ("sh", "beliefgate deploy run hosts.toml --fast", "--fast"),
        ("sh", "beliefgate deploy run hosts.toml --set link.gap=5", "link.gap"),
        ("sh", "beliefgate view never-made", "never-made"),
        ("sh", "beliefgate fault heal", "no run was started"),
        ("sh", "pip install '.[plots]'", "no such extra"),
        ("sh", "curl localhost", "no rule"),
        ("toml", "world.prior = 'missing.npy'", "missing.npy"),
        ("toml", "hosts = ['a']\nuser = 'pi'", "user"),
        ("python", "import beliefgate\nbeliefgate.simulate()", "simulate"),
        ("text", "policy  quality", "not printed"),
        ("rust", "fn main() {}", "no rule"),
    ],
)
def test_a_stale_block_is_caught(reader, language, text, complaint):
    with pytest.raises(Exception, match=complaint):
        reader.follow([("python", "print(1)"), (language, text)])
