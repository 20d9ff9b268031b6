import numpy as np
import pytest

from fewshot_gui.items import Mark, Status, is_by_person, is_guess, is_known

STATUSES = [*Status, *Mark]


@pytest.mark.parametrize(
    ("ask", "expected"),
    [
        (is_by_person, {"confirmed", "rejected"}),
        (is_known, {"confirmed", "rejected", "accepted"}),
        (is_guess, {"predicted", "unknown", "absent", "pending"}),
    ],
)
def test_a_status_has_one_standing_as_a_name_a_number_and_in_an_array(ask, expected):
    names = [status.name.lower() for status in STATUSES]
    wanted = [name in expected for name in names]
    assert [ask(name) for name in names] == wanted
    assert [ask(status) for status in STATUSES] == wanted
    assert ask(np.array(STATUSES, np.int8)).tolist() == wanted
