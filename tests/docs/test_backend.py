"""The recipes of docs/backend.md run as written, and give what their text says."""

import csv
import re
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

PAGE = Path(__file__).parents[2] / "docs/backend.md"
BRANDS, KINDS = ["Acme", "Bolt", "Crest", "Dune", "Elm"], ["tea", "lamp", "mug", "rug"]
SKUS, UNSOLD, POSTAGE, HIT, RETURNED = range(1, 47), range(41, 47), 40, 39, 11


def price(sku):
    return sku % 9 + 0.5


def write_shop(folder):
    """Customer c mostly buys the kind c % 4. Every order has postage, and the last day has a hit."""
    rng, first = np.random.default_rng(0), date(2024, 1, 1)
    orders = [
        (customer, sku, first + timedelta(int(rng.integers(150))))
        for customer in range(1, 61)
        for sku in (*range(1, HIT), POSTAGE)
        if sku == POSTAGE
        or ((sku != RETURNED or customer != 7) and rng.random() < 0.04 + 0.5 * ((customer - sku) % 4 == 0))
    ]
    orders += [(customer, HIT, date(2024, 6, 30)) for customer in range(20, 50)]
    products = [
        (
            sku,
            f"{KINDS[sku % 4]} {sku}",
            f"A fine {KINDS[sku % 4]}",
            BRANDS[sku % 5],
            price(sku),
            "2024-06-15" if sku in UNSOLD else "2023-01-01",
            sku == POSTAGE,
        )
        for sku in SKUS
    ]
    tables = {
        "orders.csv": ("customer,sku,ordered_at", orders),
        "returns.csv": ("customer,sku", [(7, RETURNED)]),
        "products.csv": ("sku,title,description,brand,price,added,hidden", products),
        "stock.csv": ("sku,store", [(sku, "north" if sku % 6 else "south") for sku in SKUS]),
    }
    for name, (header, rows) in tables.items():
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows([header.split(","), *rows])
    return {sku for customer, sku, _ in orders if customer == 7} - {POSTAGE}


def test_each_recipe_gives_what_it_says(tmp_path, monkeypatch, service_url):
    bought, made = write_shop(tmp_path), {}
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HINSIGHT_URL", service_url)
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", PAGE.read_text(), re.DOTALL | re.MULTILINE))
    exec(code.replace('graph("shop")', 'graph("recipes")'), made)
    lists = {
        name: [int(item["id"]) for item in reply["items"]]
        for name, reply in made.items()
        if isinstance(reply, dict) and "items" in reply
    }
    assert all(skus and POSTAGE not in skus for skus in lists.values())

    home = lists["home"]
    assert len(home) == 12
    assert not set(home) & {*bought, RETURNED}
    assert all(sku % 6 for sku in home)
    assert max(Counter(sku % 5 for sku in home).values()) <= 3
    assert set(home[:10]) & set(UNSOLD)
    assert home[0] not in lists["after"]

    assert sum(sku % 4 == 3 for sku in lists["together"]) >= 3
    assert sum(sku % 4 == 3 for sku in lists["similar"]) >= 3
    assert all(price(sku) < 5 for sku in lists["cheaper"] + lists["bargains"])
    assert not {3, 8} & {*lists["add_ons"], *lists["for_a_guest"]}
    assert set(lists["again"]) <= bought
    assert lists["trending"][0] == HIT
    assert set(lists["arrivals"]) == set(UNSOLD)
    assert set(lists["reranked"]) == {3, 8, 21}
    assert made["trial"]["model"] == made["candidate"]["id"] != made["home"]["model"]

    email = pq.read_table("email.parquet").to_pylist()
    assert Counter(row["source"] for row in email) == {str(customer): 6 for customer in range(1, 61)}
    assert all(int(row["target"]) % 6 and row["price"] == price(int(row["target"])) for row in email)
