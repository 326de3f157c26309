import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import simlab

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SMALLER = {name: ["--tasks", 30] for name in ("run", "sweep", "sensitivity", "plan")} | {
    "fuzz": ["--examples", 40]
}

# A block that opens with a file's name is written to that file, for its page's commands.
FILE = re.compile(r"```\w+\n# ([\w.-]+\.\w+)\n(.*?)```", re.S)


def blocks(language):
    return [
        pytest.param(block, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, block in enumerate(
            re.findall(rf"```{language}\n(.*?)```", FILE.sub("", page.read_text("utf-8")), re.S)
        )
    ]


def test_the_reference_is_current():
    generated = runpy.run_path(ROOT / "docs" / "generate.py")["reference"]()
    assert (ROOT / "docs" / "reference.md").read_text("utf-8") == generated


@pytest.mark.parametrize("block", blocks("yaml"))
def test_scenarios_in_the_docs_run(block, tmp_path):
    (tmp_path / "s.yaml").write_text(block)
    assert all(
        policy["success_rate"].value
        for policy in simlab.run(tmp_path / "s.yaml", tasks=20).policies.values()
    )


@pytest.mark.parametrize("block", blocks("python"))
def test_python_in_the_docs_runs(block, request, tmp_path, monkeypatch):
    if "def test_" in block:
        # Only here, since it unloads modules afterwards, and some can't be loaded twice.
        pytester = request.getfixturevalue("pytester")
        pytester.makepyfile(block)
        pytester.runpytest_subprocess().assert_outcomes(passed=block.count("def test_"))
    else:
        monkeypatch.chdir(tmp_path)
        Path("example.py").write_text(block)
        assert runpy.run_path("example.py")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], anchor


def test_the_readme_shows_real_output(cli):
    shown = re.search(r"```text\n(.*?)  \.\.\.\n", PAGES[0].read_text("utf-8"), re.S)[1]
    assert shown in cli("run", "which-effort").out


def commands(page):
    """Each `simlab` line of a shell block, with its folder and the status in its comment."""
    for block in re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.S):
        folder = "."
        for line in block.splitlines():
            program, *arguments = shlex.split(line, comments=True)
            status = re.search(r"# status (\d)", line)
            if program == "cd":
                (folder,) = arguments
            elif program == "simlab" and arguments[0] != "serve":
                yield folder, arguments, int(status[1]) if status else 0


@pytest.mark.parametrize("page", [p for p in PAGES if any(commands(p))], ids=lambda page: page.stem)
def test_commands_in_the_docs_run(page, cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for name, text in FILE.findall(page.read_text("utf-8")):
        (tmp_path / name).write_text(text)
    for folder, arguments, status in commands(page):
        monkeypatch.chdir(tmp_path / folder)
        printed = cli(*arguments, *SMALLER.get(arguments[0], []))
        assert printed.status == status, (arguments, printed.err)
