"""Some of the agent axis, as slices."""

import itertools
from collections.abc import Iterable


def spans_of(places: Iterable[int]) -> list[slice]:
    """With neighbours together."""
    groups = itertools.groupby(enumerate(places), lambda pair: pair[1] - pair[0])
    runs = ([place for _, place in run] for _, run in groups)
    return [slice(run[0], run[-1] + 1) for run in runs]
