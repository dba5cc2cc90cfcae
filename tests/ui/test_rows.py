import random

from PySide6.QtCore import QObject

from corral_desktop.rows import Rows


def test_a_view_that_follows_the_signals_stays_sorted_and_is_never_reset():
    parent, chance = QObject(), random.Random(1)
    rows, mirror, truth = Rows(parent, lambda item: item, None), [], {}
    rows.rowsInserted.connect(lambda _parent, at, _last: mirror.insert(at, list(rows)[at]))
    rows.rowsRemoved.connect(lambda _parent, at, _last: mirror.pop(at))
    rows.modelReset.connect(mirror.clear)
    for _ in range(1000):
        key = str(chance.randrange(40))
        if chance.random() < 0.3:
            truth.pop(key, None)
            rows.discard(key)
        else:
            truth[key] = chance.randrange(10)
            rows.put(key, truth[key])
        assert mirror == sorted(truth, key=lambda each: (truth[each], each))
        assert rows.position(key) == (mirror.index(key) if key in truth else -1)
