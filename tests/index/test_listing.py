import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fewshot_gui.engine.changes import moved_rows
from fewshot_gui.index.listing import Listing, Paths

NAMES = st.sets(st.text("a/é日😀", min_size=1, max_size=3)).map(sorted)


def listing(names):
    return Listing(Paths(names), ("",), np.zeros(len(names), np.int32), ())


@given(NAMES)
def test_paths_are_what_they_were_made_of(names):
    paths = Paths(iter(names))
    assert list(paths) == paths[:] == names


@given(NAMES, NAMES)
def test_each_row_moves_to_the_same_path(old, new):
    expected = [new.index(name) if name in new else -1 for name in old]
    assert moved_rows(listing(old), listing(new)).tolist() == expected
