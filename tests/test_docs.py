"""The manual's examples run, a page at a time, in an empty folder; and its links lead somewhere."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

TUTORIAL_FILES = [
    "human/collectri.tsv.gz",
    "human/lambert2018.txt",
    "real/tcell_activation/counts.tsv.gz",
    "real/tcell_activation/samples.tsv",
]


def named(page):
    return str(page.relative_to(ROOT))


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def run_python(arguments, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "MPLBACKEND": "agg"}
    done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=named)
def test_examples_run(page, tmp_path, request):
    for file in TUTORIAL_FILES * (page.parent.name == "tutorials"):
        (tmp_path / Path(file).name).symlink_to(request.getfixturevalue("shared_data") / file)
    shell = "__import__('subprocess').run(['sh', '-ec', {!r}], check=True)"
    script = "\n".join(code if language == "python" else shell.format(code) for language, code in examples(page))
    (tmp_path / "page.py").write_text(script)
    run_python(["page.py"], tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert not [target for target in targets if not (page.parent / target).exists()]


def test_the_api_page_is_current_and_explains_every_parameter():
    api = runpy.run_path(str(ROOT / "docs" / "make_api.py"))
    assert api["PAGE"].read_text() == api["page"](), "python docs/make_api.py rewrites it"
    for name, function in api["public"]().items():
        text, explained = api["documented"](function)
        taken = [] if isinstance(function, property) else [each.name for each in api["parameters"](function)]
        assert text, name
        assert set(explained) == set(taken), name


def test_the_time_course_example_beats_chance(tmp_path):
    printed = run_python([ROOT / "examples" / "time_course.py"], tmp_path)
    found, chance = map(float, re.search(r"AUPR ([\d.]+), chance ([\d.]+)", printed).groups())
    assert found > 3 * chance
    assert (tmp_path / "time-course" / "report.html").exists()
