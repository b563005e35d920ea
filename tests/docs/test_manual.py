"""The manual's commands and code run as written, on generated files of the shape that it describes."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from hinsight.settings import Settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GENRES = ["Comedy", "Romance", "Action", "Children"]


@pytest.fixture
def folder(tmp_path):
    rng = np.random.default_rng(0)
    seen = [
        (user, movie)
        for user in range(1, 61)
        for movie in range(1, 41)
        if rng.random() < 0.1 + 0.5 * ((user - movie) % 4 == 0)
    ]
    titles = {1: "Toy Story (1995)", 2: 'The "Generated", Film (2001)'}
    genres = {movie: f"{GENRES[movie % 4]}|{GENRES[movie // 4 % 4]}" for movie in range(1, 40)} | {
        40: "(no genres listed)"
    }
    tables = {
        "ratings.csv": [
            "userId,movieId,rating,timestamp",
            *((*pair, rng.integers(2, 11) / 2, rng.integers(96e7, 97e7)) for pair in seen),
        ],
        "movies.csv": ["movieId,title,genres", *((key, titles.get(key, f"Film {key}"), genres[key]) for key in genres)],
        "tags.csv": [
            "userId,movieId,tag,timestamp",
            *((*pair, f"tag, {pair[1] % 5}", 964982703) for pair in seen[:50]),
        ],
    }
    for name, (header, *rows) in tables.items():
        with (tmp_path / name).open("w", newline="") as file:
            csv.writer(file).writerows([header.split(","), *rows])
    return tmp_path


def programs(page):
    """A page's shell blocks one by one, and its Python blocks as one program where the first of them stands."""
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    python = [code for language, code in blocks if language == "python"]
    for language, code in blocks:
        # The make targets are tested with `serve`, and are what runs this test.
        if language == "sh" and not code.startswith("make "):
            yield ["sh", "-ec", code]
        elif python and code == python[0]:
            yield [sys.executable, "-c", "\n".join(python)]


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("README.md", ["Film ", '"items"']),
        ("docs/tutorial.md", ["Toy Story (1995)", "-[rated]-", "inferred"]),
        ("docs/client.md", ["(2, 128)"]),
    ],
)
def test_a_page_runs_as_written(page, expected, folder, service_url):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"HINSIGHT_URL": service_url, "PATH": path, "COLUMNS": "200"}
    results = [
        subprocess.run(program, cwd=folder, env=environment, capture_output=True, text=True, check=False)
        for program in programs(ROOT / page)
    ]
    assert results
    assert [(result.args[-1], result.stderr) for result in results if result.returncode] == []
    for text in expected:
        assert text in "".join(result.stdout for result in results)


def test_every_setting_is_documented():
    documented = re.findall(r"^\| `HINSIGHT_(\w+)`", (ROOT / "docs/configuration.md").read_text(), re.MULTILINE)
    assert sorted(name.lower() for name in documented) == sorted(Settings.model_fields)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], anchor
