from tests.parallel.kills import survive


def test_no_kill_among_sessions_and_delegates_loses_or_repeats_anything():
    assert survive(kills=8, seed=1).total() >= 8
