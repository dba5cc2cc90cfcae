import random

import pytest

from fuzz.findings import findings
from fuzz.mutating import mutated
from fuzz.target import targets


@pytest.mark.parametrize("name", targets())
def test_a_parser_takes_its_seeds_and_survives_changes_to_them(name):
    target, chance = targets()[name], random.Random(name)
    for seed in target.seeds:
        assert target.run(seed) is not None
    for _ in range(60):
        target.check(mutated(chance.choice(target.seeds), chance))


@pytest.mark.parametrize(("name", "data"), findings(), ids=[name for name, _ in findings()])
def test_what_once_broke_a_parser_no_longer_does(name, data):
    targets()[name].run(targets()[name].seeds[0])  # so that no import is timed
    targets()[name].check(data, seconds=0.75)
