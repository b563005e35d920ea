from tests import chaos

# Pauses and failovers take long to sit out, and have tests of their own.
KINDS = ("kill_api", "kill_worker", "kill_trainer", "kill_postgres", "rewind", "hold_open")


def test_a_few_random_faults_break_no_promise():
    done, broken = chaos.run(len(KINDS), kinds=KINDS, longest_lull=1)
    assert done["faults"] == dict.fromkeys(KINDS, 1)
    assert min(done["acknowledged"], done["models"], done["answers"]) > 0
    assert not any(broken.values()), broken
