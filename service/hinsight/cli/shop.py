"""A generated shop for the demo, with half a year of orders.

Each made-up customer is dealt a hobby or two and mostly buys for them, runs out of supplies at a steady pace, and
returns a few things. Some products arrive late, and a few catch on in the last days.
"""

import math
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

Row = dict[str, Any]

CUSTOMERS = 500
SAMPLE_CUSTOMER = "c1"
SAMPLE_RULES = {"where": "price<25", "max_per": "brand:2", "fields": "price"}

_OPENING, _DAYS = datetime(2025, 1, 1, tzinfo=UTC), 180
_RETURNED_SHARE, _LATE_SHARE, _CRAZES, _CRAZE_DAYS = 0.04, 0.1, 3, 12
# The days after which a supply runs out.
_SUPPLIES = {"Espresso Beans": 21, "Paper Filters": 42, "Chain Oil": 56, "Energy Gels": 14, "Piping Bag": 28}
_SUPPLIES |= {"Seed Tray": 35, "Canvas": 21, "Water Filter": 56, "Memory Card": 49}
_RANGES = {
    "Camping": "Tent, Sleeping Bag, Camp Stove, Head Torch, Rucksack, Water Filter, Hammock, Compass",
    "Coffee": "Burr Grinder, Gooseneck Kettle, Espresso Beans, Milk Jug, Paper Filters, Moka Pot, Tamper, Brew Scale",
    "Cycling": "Helmet, Track Pump, Bike Light, Pannier, Chain Oil, Inner Tube, Saddle, Bike Lock",
    "Baking": "Loaf Tin, Rolling Pin, Proving Basket, Dough Scraper, Piping Bag, Cooling Rack, Whisk, Cake Stand",
    "Gardening": "Trowel, Secateurs, Watering Can, Seed Tray, Compost Bin, Hose, Kneeling Mat, Wheelbarrow",
    "Photography": "Tripod, Prime Lens, Camera Strap, Memory Card, Flash, Polarising Filter, Reflector, Camera Bag",
    "Running": "Trail Shoes, Running Socks, Sports Watch, Foam Roller, Race Vest, Energy Gels, Rain Jacket, Cap",
    "Painting": "Easel, Watercolour Set, Sable Brush, Sketchbook, Canvas, Palette Knife, Oil Paints, Charcoal",
}
_BRANDS = (
    "Alder Birch Cedar Damson Elm Fir Gorse Hazel Ivy Juniper Kelp Larch "
    "Maple Nettle Oak Poplar Quince Rowan Sorrel Teasel Umber Vetch Willow Yew"
)


class _Product(NamedTuple):
    id: str
    category: str
    brand: str
    item: str
    price: float
    appeal: float
    released: int  # The day, from the shop's opening.


def generate_shop() -> tuple[list[Row], list[Row]]:
    """Return the rows of the edges and of the nodes, the same every time. `returned` edges are dislikes."""
    rng = random.Random(0)
    products = list(_catalogue(rng))
    crazes = rng.sample([each for each in products if each.item not in _SUPPLIES and each.released == 0], _CRAZES)
    edges: list[Row] = []
    nodes: list[Row] = []
    for product in products:
        name, released = f"{product.brand} {product.item}", _time(product.released)
        nodes.append({"type": "product", "id": product.id, "name": name, "price": product.price, "released": released})
        edges.append(_edge(f"product:{product.id}", "in_category", f"category:{product.category}"))
        edges.append(_edge(f"product:{product.id}", "made_by", f"brand:{product.brand}"))
    for number in range(1, CUSTOMERS + 1):
        nodes.append({"type": "customer", "id": f"c{number}", "name": f"Customer {number}"})
        for day, verb, product in _events(products, crazes, rng):
            edges.append(_edge(f"customer:c{number}", verb, f"product:{product.id}", _time(day)))
    return edges, nodes


def _catalogue(rng: random.Random) -> Iterator[_Product]:
    brands, number = _BRANDS.split(), 0
    for position, (category, items) in enumerate(_RANGES.items()):
        for item in items.split(", "):
            usual_price = rng.uniform(4, 12) if item in _SUPPLIES else math.exp(rng.uniform(2.3, 4.4))
            for brand in brands[position :: len(_RANGES)]:
                number += 1
                price = round(round(usual_price * rng.uniform(0.7, 1.4)) - 0.01, 2)
                released = rng.randrange(_DAYS // 2, _DAYS) if rng.random() < _LATE_SHARE else 0
                yield _Product(f"p{number}", category, brand, item, price, rng.lognormvariate(0, 0.6), released)


def _events(
    products: list[_Product], crazes: list[_Product], rng: random.Random
) -> Iterator[tuple[float, str, _Product]]:
    """One customer's purchases and returns, each with its day."""
    hobbies = rng.sample(list(_RANGES), 3)
    favourite_brands = {rng.choice([each.brand for each in products if each.category == hobby]) for hobby in hobbies}
    owned: set[str] = set()
    for day in sorted(rng.uniform(0, _DAYS) for _ in range(rng.randint(3, 7))):
        (hobby,) = rng.choices(hobbies, weights=[14, 5, 1])
        shelf = [each for each in products if each.category == hobby and each.released <= day]
        order = rng.choices(shelf, [each.appeal * (4 if each.brand in favourite_brands else 1) for each in shelf], k=2)
        if day > _DAYS - _CRAZE_DAYS and rng.random() < 0.4:
            order.append(rng.choice(crazes))
        for product in order:
            if product.item not in owned:
                owned.add(product.item)
                yield from _ownership(product, day, rng)


def _ownership(product: _Product, day: float, rng: random.Random) -> Iterator[tuple[float, str, _Product]]:
    yield day, "bought", product
    if rng.random() < _RETURNED_SHARE:
        yield min(day + rng.uniform(2, 9), _DAYS), "returned", product
    elif product.item in _SUPPLIES:
        while (day := day + _SUPPLIES[product.item] * rng.uniform(0.9, 1.1)) < _DAYS and rng.random() < 0.95:
            yield day, "bought", product


def _time(day: float) -> str:
    return (_OPENING + timedelta(days=day)).isoformat(timespec="seconds")


def _edge(source: str, edge_type: str, target: str, time: str | None = None) -> Row:
    ends = zip(("source_type", "source", "target_type", "target"), f"{source}:{target}".split(":"), strict=True)
    return {**dict(ends), "edge_type": edge_type, "time": time}
