from benchmarks.drill import VICTIMS, drill


def test_a_short_drill_loses_nothing_and_starves_nobody(tmp_path):
    outcome = drill(tmp_path, passages=300, kills=len(VICTIMS))
    assert sorted(outcome.stored) == sorted(outcome.good)
    assert len(outcome.good) == 300
    assert outcome.set_aside == outcome.poison
    assert outcome.overtook_the_flood > 0
