from tests import chaos


def test_a_few_random_kills_break_no_promise():
    done, faults = chaos.run(kills=4)
    assert done["kills"] == dict.fromkeys(chaos.VICTIMS, 1)
    assert min(done["acknowledged"], done["models"], done["answers"]) > 0
    assert not any(faults.values()), faults
