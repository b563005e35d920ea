"""The manual's pages on `hinsight.fit` run as written, on generated files of the shape that they describe."""

import gzip
import re
from itertools import combinations
from pathlib import Path

import numpy as np

from tests.graphs import planted_edges
from tests.services import edge_csv

DOCS = Path(__file__).parents[2] / "docs"


def run_page(name, capsys):
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", (DOCS / name).read_text(), re.DOTALL | re.MULTILINE)), {})
    return capsys.readouterr().out


def test_the_guide_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ratings = (f"{user[5:]},{item[5:]},4" for user, kind, item in planted_edges() if kind == "bought")
    Path("ratings.csv").write_text("\n".join(["userId,movieId,rating", *ratings]))
    Path("movies.csv").write_text(
        "movieId,title,genres\n" + "".join(f"{at},Film {at},A{at % 4}|B\n" for at in range(60))
    )
    printed = run_page("python.md", capsys)
    assert printed.count("Film ") == 5
    assert "120 genre edges" in printed and "(2, 128)" in printed


def friends_in_groups(prefix, count, rng):
    pairs = (pair for pair in combinations(range(count), 2) if rng.random() < (0.03, 0.6)[pair[0] % 4 == pair[1] % 4])
    return [(f"user:{prefix}{one}", "friend", f"user:{prefix}{other}") for one, other in pairs]


def test_the_papers_tables_find_what_was_planted(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rng, facebook = np.random.default_rng(0), []
    blogs = friends_in_groups("", 100, rng) + [(f"user:{user}", "member", f"group:{user % 4}") for user in range(100)]
    for network in ("a-", "b-"):
        facebook += friends_in_groups(network, 32, rng)
        facebook += [(f"user:{network}ego", "friend", f"user:{network}{user}") for user in range(32)]
        facebook += [(f"user:{network}{user}", "went_to", f"school:{network}{user % 4}") for user in range(32)]
    for name, edges in {"blogcatalog": blogs, "facebook": facebook}.items():
        Path(f"{name}.tsv.gz").write_bytes(gzip.compress(edge_csv(edges).replace(b",", b"\t")))
    figures = {
        name: float(first) for name, first in re.findall(r"^(.*): \S+ ([\d.]+),", run_page("papers.md", capsys), re.M)
    }
    assert len(figures) == 17
    assert min(figures["Defaults"], figures["PReP"], figures["pathsim, sd"]) > 0.8
    assert figures["hadamard"] > figures["average"]
