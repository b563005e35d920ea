"""A generated shop for the demo. Each made-up customer is dealt a hobby or two, and mostly buys for them."""

import random
from collections.abc import Iterator

CUSTOMERS = 500
SAMPLE_CUSTOMER = "c1"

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


def generate_shop() -> tuple[list[dict[str, str]], list[dict[str, str]]]:
    """Return the rows of the edges and of the names, the same every time."""
    rng = random.Random(0)
    edges, names = [], []
    shelves: dict[str, list[str]] = {category: [] for category in _RANGES}
    for number, (category, brand, item) in enumerate(_catalogue(), 1):
        product = f"p{number}"
        shelves[category].append(product)
        names.append({"type": "product", "id": product, "name": f"{brand} {item}"})
        edges.append(_edge("product", product, "in_category", "category", category))
        edges.append(_edge("product", product, "made_by", "brand", brand))

    for number in range(1, CUSTOMERS + 1):
        customer = f"c{number}"
        names.append({"type": "customer", "id": customer, "name": f"Customer {number}"})
        edges += [_edge("customer", customer, "bought", "product", product) for product in _basket(shelves, rng)]
    return edges, names


def _catalogue() -> Iterator[tuple[str, str, str]]:
    brands = _BRANDS.split()
    for position, (category, items) in enumerate(_RANGES.items()):
        for item in items.split(", "):
            for brand in brands[position :: len(_RANGES)]:
                yield category, brand, item


def _basket(shelves: dict[str, list[str]], rng: random.Random) -> list[str]:
    main_hobby, side_hobby, whim = rng.sample(list(shelves), 3)
    bought = []
    for hobby in rng.choices([main_hobby, side_hobby, whim], weights=[15, 4, 1], k=rng.randint(6, 16)):
        # The first products of a shelf are its best sellers.
        bought += rng.choices(shelves[hobby], weights=[1 / (rank + 8) for rank in range(len(shelves[hobby]))])
    return sorted(set(bought))


def _edge(source_type: str, source: str, edge_type: str, target_type: str, target: str) -> dict[str, str]:
    return {
        "source": source,
        "source_type": source_type,
        "target": target,
        "target_type": target_type,
        "edge_type": edge_type,
    }
