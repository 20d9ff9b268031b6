import pytest

from fewshot_gui.items import PERSON, Answer
from fewshot_gui.items.answers import contradicted

YES_TO_1, NO_TO_2 = (Answer(1, id, yes, PERSON, None, None, 0, id) for id, yes in ((1, True), (2, False)))


@pytest.mark.parametrize(
    ("class_id", "yes", "with_one_label", "with_several"),
    [
        (1, True, [], []),
        (1, False, [YES_TO_1], [YES_TO_1]),
        (2, True, [YES_TO_1, NO_TO_2], [NO_TO_2]),
        (2, False, [], []),
        (3, True, [YES_TO_1], []),
        (3, False, [], []),
    ],
)
def test_what_a_new_answer_withdraws(class_id, yes, with_one_label, with_several):
    for several, withdrawn in ((False, with_one_label), (True, with_several)):
        assert contradicted([YES_TO_1, NO_TO_2], class_id, yes=yes, multi_label=several) == withdrawn
