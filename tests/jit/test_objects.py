import pickle

import numpy as np
import pytest

from simulate.jit import Compiled, kernel
from simulate.jit.lanes import running_sum


class Counter(Compiled):
    stride = 2

    def __init__(self):
        self.count, self.total, self.table, self.note = 0, 0.0, np.zeros((3, 4)), "Python only"

    def add(self, values):
        total = self.total
        for i in range(len(values)):
            total = running_sum(total, values[i])
        self.total = total
        self.count += self.stride
        self.table[2, 1] += 1


class Counters(Compiled):
    def __init__(self, counters):
        self.counters, self.first, self.values = counters, counters[0], np.arange(100.0)


@kernel
def add_to_all(counters):
    for counter in counters.counters:
        counter.add(counters.values)
    return counters.first.count


def test_python_and_compiled_code_share_an_objects_state_also_after_a_pickle():
    counters = Counters([Counter(), Counter()])
    assert add_to_all(counters) == 2
    counters.first.count, counters.values = 10, np.ones(3)
    copy = pickle.loads(pickle.dumps(counters))
    assert add_to_all(copy) == add_to_all(counters) == 12
    last = copy.counters[1]
    assert (last.count, last.total, last.table[2, 1], last.note) == (4, 4953, 2, "Python only")
    last.add(np.ones(2))
    assert (last.total, counters.counters[1].total) == (4955, 4953)
    with pytest.raises(TypeError, match="must keep its type"):
        counters.values = np.ones((2, 2))
