"""Every rule of a list, against the whole ranking filtered and reordered by brute force."""

import io
import math
import operator
from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.graphs import planted_edges
from tests.services import GraphApi, references

AWKWARD = "x' OR price<9; --=\n\"%_*"
COLOURS = ["red", "blue", "Red", " red", AWKWARD]
DAYS = ["2024-01-01T00:00:00Z", "2024-02-01T00:00:00Z", "2024-02-01T12:30:00Z"]
COMPARE = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
TRAINED = [edge for edge in planted_edges(users=60, items=40) if edge[1] != "friend"]
TRAINED += [(f"user:{user}", "viewed", f"item:{(user * 7 + step) % 40}") for user in range(60) for step in range(3)]
TRAINED += [("item:3", "made_by", "brand:0"), ("item:unsold", "made_by", "brand:1")]
FRESH = [
    ("item:late", "made_by", "brand:2"),
    ("user:5", "bought", "item:late"),
    ("user:5", "bought", "item:brandless"),
]
EDGES = set(TRAINED + FRESH)
ITEMS = sorted({end for one, _, other in EDGES for end in (one, other) if end.startswith("item:")})
LATE = ["item:late", "item:brandless"]
HIDDEN = {"item:8", "item:13"}


def attributes_of(item):
    rng = np.random.default_rng(ITEMS.index(item))
    drawn = {
        "price": float(rng.integers(1, 10)) / 2,
        "colour": COLOURS[rng.integers(len(COLOURS))],
        "sale": bool(rng.integers(2)),
        "added": DAYS[rng.integers(len(DAYS))],
    }
    return {name: value if rng.random() < 0.8 else None for name, value in drawn.items()}


ATTRIBUTES = {item: attributes_of(item) for item in ITEMS}


def describe(graph, items):
    rows = [{"type": "item", "id": item[5:], **ATTRIBUTES[item], "hidden": item in HIDDEN} for item in items]
    return graph.send("POST", "/nodes", params={"attributes": "*"}, json={"nodes": rows}).json()["revision"]


@pytest.fixture(scope="module")
def catalogue(service_url):
    graph, late = GraphApi(service_url), [*LATE, "item:13", "item:2"]
    graph.upload(TRAINED)
    describe(graph, [item for item in ITEMS if item not in late])
    graph.model = graph.train(links={"edge_types": ["bought"]}, hin2vec={"dimensions": 16})["id"]
    graph.upload(FRESH)
    graph.get("/vectors", node="item:1", min_revision=describe(graph, late))
    return graph


def linked(node, edge_type=None):
    pairs = [(one, other) for one, kind, other in EDGES if edge_type in (None, kind)]
    return {other for one, other in pairs if one == node} | {one for one, other in pairs if other == node}


conditions = st.one_of(
    st.tuples(st.just(name), st.sampled_from(list(COMPARE)), st.sampled_from(values))
    for name, values in [
        ("price", [1, 2.5, 4]),
        ("colour", [*COLOURS, "green"]),
        ("sale", [True, False]),
        ("added", DAYS),
    ]
)
some_brands = st.lists(st.sampled_from([f"brand:{brand}" for brand in range(8)]), max_size=4)
some_items = st.lists(st.sampled_from(ITEMS), max_size=30)
FILTERS = {
    "where": st.lists(conditions, max_size=2),
    "min_edges": st.integers(0, 16),
    "linked_to_any": some_brands,
    "not_linked_to": some_brands,
    "candidates": some_items,
    "new": st.just(True),
}
filters = st.sets(st.sampled_from(list(FILTERS)), max_size=2).flatmap(
    lambda names: st.fixed_dictionaries({name: FILTERS[name] for name in sorted(names)})
)
places = st.fixed_dictionaries({"slots": st.lists(st.integers(1, 12), min_size=1, max_size=3)}) | st.fixed_dictionaries(
    {"share": st.sampled_from([0.2, 0.5, 1])}
)
factors = st.fixed_dictionaries({"factor": st.sampled_from([0.01, 0.5, 2, 30])})
caps = st.tuples(st.sampled_from(["brand", "colour", "price", "sale", "user"]), st.integers(1, 3))
rules = st.builds(
    operator.or_,
    filters,
    st.fixed_dictionaries(
        {"k": st.integers(1, 45)},
        optional={
            "exclude": some_items,
            "exclude_linked": st.lists(st.sampled_from(["viewed", "bought"]), max_size=2),
            "max_per": st.lists(caps, max_size=2),
            "boosts": st.lists(st.builds(operator.or_, filters, factors), max_size=3),
            "promote": st.lists(st.builds(operator.or_, filters, places), max_size=2),
        },
    ),
)


def as_sent(rule):
    sent = {**rule, "where": [f"{name}{sign}{value}" for name, sign, value in rule.get("where", ())]}
    if "k" in rule:
        sent["max_per"] = [f"{name}:{most}" for name, most in rule.get("max_per", ())]
        sent |= {name: list(map(as_sent, rule.get(name, ()))) for name in ("boosts", "promote")}
    return sent


def passes(item, rule, route):
    values, brands = ATTRIBUTES[item], linked(item, "made_by")
    is_chosen = linked(item, "bought" if route == "/links" else None)
    return (
        all(
            values[name] is not None and COMPARE[sign](values[name], value)
            for name, sign, value in rule.get("where", ())
        )
        and sum(item in (one, other) for one, _, other in EDGES) >= rule.get("min_edges", 0)
        and (not rule.get("linked_to_any") or bool(brands & set(rule["linked_to_any"])))
        and not brands & set(rule.get("not_linked_to", ()))
        and item in rule.get("candidates", ITEMS)
        and (not rule.get("new") or item in LATE or not is_chosen)
    )


def groups(item, name):
    if name in ("brand", "user"):
        return {node for node in linked(item) if node.startswith(name)}
    return {ATTRIBUTES[item][name]} - {None}


def brute_force(everything, rule, route, node, is_logit):
    """(item, score, whether promoted), from `everything`: the whole ranking with no rules."""
    banned = {
        *rule.get("exclude", ()),
        *(item for kind in rule.get("exclude_linked", ()) for item in linked(node, kind)),
    }
    scores = {}
    for item, score in everything:
        factor = math.prod(boost["factor"] for boost in rule.get("boosts", ()) if passes(item, boost, route))
        if item not in banned and passes(item, rule, route):
            scores[item] = score + math.log(factor) if is_logit else score * factor ** np.sign(score)
    rows = {item: (LATE.index(item) if item in LATE else -1, item) for item in scores}
    waiting, listed = sorted(scores, key=lambda item: (-scores[item], rows[item])), []
    for slot in range(1, rule["k"] + 1):
        for name, most in rule.get("max_per", ()):
            counts = Counter(group for item, *_ in listed for group in groups(item, name))
            waiting = [item for item in waiting if all(counts[group] < most for group in groups(item, name))]
        kept = []
        for promotion in rule.get("promote", ()):
            so_far = sum(passes(item, promotion, route) for item, *_ in listed)
            if slot in promotion.get("slots", ()) or so_far < math.floor(slot * promotion.get("share", 0) + 1e-9):
                kept += [item for item in waiting if passes(item, promotion, route)]
        if not waiting:
            break
        item = (kept or waiting)[0]
        waiting.remove(item)
        listed.append((item, pytest.approx(scores[item], rel=1e-4, abs=1e-4), bool(kept)))
    return listed


def asked(graph, route, node, **question):
    items = graph.post(route, nodes=[node], **question)["results"][0]["items"]
    return [(f"item:{item['id']}", item["score"], item.get("promoted", False)) for item in items]


LISTS = [
    ("/links", "user:1", {}),
    ("/links", "user:5", {"include_linked": True}),
    ("/links", "user:2", {"method": "popularity"}),
    ("/neighbors", "item:0", {}),
    ("/related", "item:1", {}),
]


@settings(max_examples=120)
@given(st.sampled_from(LISTS), rules, st.integers(0, 8))
def test_lists_and_their_pages_equal_brute_force(catalogue, kind, rule, offset):
    route, node, options = kind
    everything = [each[:2] for each in asked(catalogue, route, node, k=1000, **options)]
    assert not HIDDEN & dict(everything).keys()
    expected = brute_force(everything, rule, route, node, route == "/links" and "method" not in options)
    assert asked(catalogue, route, node, **as_sent(rule), **options) == expected
    page = {"offset": min(offset, rule["k"] - 1), "k": 1}
    assert asked(catalogue, route, node, **as_sent(rule) | page, **options) == expected[page["offset"] :][:1]


@settings(max_examples=8)
@given(rules)
def test_the_export_takes_the_same_rules(catalogue, rule):
    reply = catalogue.send("POST", f"/models/{catalogue.model}/links", json={**as_sent(rule), "fields": "price"})
    rows = pq.read_table(io.BytesIO(reply.content)).to_pylist()
    for user in ("1", "5"):
        listed = [
            (f"item:{row['target']}", row["score"], row.get("promoted", False)) for row in rows if row["source"] == user
        ]
        assert listed == asked(catalogue, "/links", f"user:{user}", **as_sent(rule))
    assert all(row["price"] == ATTRIBUTES[f"item:{row['target']}"]["price"] for row in rows)


def test_a_query_string_takes_rules_and_its_text_stays_text(catalogue):
    items = catalogue.get("/neighbors", node="item:0", k=100, where=f"colour={AWKWARD}", fields=["colour", "sale"])[
        "items"
    ]
    wanted = {item for item in ITEMS if ATTRIBUTES[item]["colour"] == AWKWARD} - HIDDEN - {"item:0"}
    assert set(references(items)) == wanted != set()
    for item in items:
        assert item["attributes"] == {"colour": AWKWARD, "sale": ATTRIBUTES[f"item:{item['id']}"]["sale"]}
    every_field = catalogue.get("/links", node="user:1", where="price < 2", max_per="brand:1", fields="*")["items"]
    assert set(every_field[0]["attributes"]) == {"price", "colour", "sale", "added", "hidden"}


def test_a_boost_is_part_of_the_explanation(catalogue):
    boosts = [{"where": "sale=true", "factor": 5}]
    for item in catalogue.post("/links", nodes=["user:1"], boosts=boosts, explain=True)["results"][0]["items"]:
        signals = item["explanation"]["signals"]
        assert sum(signals.values()) == pytest.approx(item["score"], abs=1e-4)
        assert signals.get("boost", 0) == pytest.approx(
            math.log(5) * bool(ATTRIBUTES[f"item:{item['id']}"]["sale"]), abs=1e-4
        )
        assert set(item["explanation"]["labels"]) >= set(signals)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"where": "price"}, "such as price<5"),
        ({"where": "prize<5"}, "choose from added, colour, hidden, price, sale"),
        ({"where": "price<cheap"}, "holds a number"),
        ({"where": "price=nan"}, "holds a number"),
        ({"where": "added>yesterday"}, "2024-03-01"),
        ({"where": "sale=perhaps"}, "true or false"),
        ({"max_per": "brand"}, "brand:2"),
        ({"max_per": "brand:0"}, "brand:2"),
        ({"max_per": "maker:2"}, "choose from added, brand"),
        ({"fields": "prize"}, "No attribute 'prize'"),
        ({"exclude_linked": "sold"}, "No edge type 'sold'"),
        ({"promote": [{"new": True}]}, "slots or share"),
        ({"boosts": [{"factor": 0}]}, "factor"),
    ],
)
def test_a_bad_rule_is_named_before_any_list_or_file_starts(catalogue, rule, message):
    assert message in catalogue.post("/links", 422, nodes=["user:1"], **rule)["detail"]
    assert message in catalogue.post(f"/models/{catalogue.model}/links", 422, **rule)["detail"]
