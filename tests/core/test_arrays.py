import json
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

from hinsight_core.arrays import pack, stored, unpack
from hinsight_core.errors import Conflict


@stored("test.leaf", "rows", penalty="regularization")
class Leaf(NamedTuple):
    rows: np.ndarray
    regularization: float = 2.0


@stored("test.tree", "parts")
@dataclass(frozen=True)
class Tree:
    parts: dict


def test_a_value_survives_json_and_a_shared_array_is_stored_once():
    rows = np.arange(3)
    outline, arrays = pack(Tree({(1, "a"): (Leaf(rows, -math.inf), Leaf(rows, np.float32(0.5))), "array": None}))
    parts = unpack(Tree, json.loads(json.dumps(outline, allow_nan=False)), arrays).parts
    one, other = parts[1, "a"]
    assert (len(arrays), one.regularization, other.regularization, parts["array"]) == (1, -math.inf, 0.5, None)
    assert one.rows is other.rows is rows


def test_a_renamed_field_keeps_its_stored_name_and_an_added_one_gets_its_default():
    assert pack(Leaf(None, 1.0))[0] == {"kind": "test.leaf", "fields": {"rows": None, "penalty": 1.0}}
    assert unpack(Leaf, {"kind": "test.leaf", "fields": {"rows": None}}, []) == Leaf(None, 2.0)


@pytest.mark.parametrize("outline", [{"kind": "os:system", "fields": {}}, {"kind": "test.leaf", "fields": {"new": 1}}])
def test_what_a_newer_release_stored_is_refused(outline):
    with pytest.raises(Conflict, match="Upgrade hinsight"):
        unpack(Leaf, outline, [])


def test_every_class_and_field_must_be_declared():
    class Stray(NamedTuple):
        rows: int
        extra: int

    with pytest.raises(TypeError, match="Stray"):
        pack(Stray(1, 2))
    with pytest.raises(TypeError, match="rows extra"):
        stored("test.stray", "rows")(Stray)
    with pytest.raises(TypeError, match="taken by Leaf"):
        stored("test.leaf", "rows extra")(Stray)
