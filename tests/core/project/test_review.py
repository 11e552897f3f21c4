import json

from hypothesis import given, settings
from hypothesis import strategies as st

from oddsift.project import VERDICTS, Review

ITEMS = 6
marks = st.tuples(
    st.lists(st.integers(0, ITEMS - 1)), st.sampled_from([None, *VERDICTS]), st.sampled_from([None, "", "µ", "b"])
)


def get_state(review):
    return [(review.verdict(item), review.note(item)) for item in range(len(review))]


@settings(derandomize=True, deadline=None)
@given(st.lists(marks | st.sampled_from(["undo", "redo"]), max_size=25))
def test_marks_undo_and_redo_match_a_list_of_states(steps):
    review, history, history_index = Review(ITEMS), [[("", "")] * ITEMS], 0
    for step in steps:
        if step in ("undo", "redo"):
            getattr(review, step)()
            history_index = max(history_index - 1, 0) if step == "undo" else min(history_index + 1, len(history) - 1)
        else:
            review.mark(*step)
            items, *requested = step
            after = [
                tuple(
                    old if new is None or item not in items else new for old, new in zip(pair, requested, strict=True)
                )
                for item, pair in enumerate(history[history_index])
            ]
            if after != history[history_index]:
                history, history_index = [*history[: history_index + 1], after], history_index + 1
        assert get_state(review) == history[history_index]
        assert (review.can_undo, review.can_redo) == (history_index > 0, history_index < len(history) - 1)
    assert Review.from_record(json.loads(json.dumps(review.to_record()))) == review


def test_a_note_alone_counts_as_reviewed():
    review = Review(4)
    review.mark([0], "keep")
    review.mark([2], note="check the plate")
    assert review.reviewed.tolist() == [True, False, True, False]
    assert review.find_items_with_verdict("keep").tolist() == [0]


def test_a_copy_does_not_follow_later_marks():
    review = Review(3)
    review.mark([1], "exclude", "clot")
    copy = review.copy()
    review.mark([1], "keep", "fine")
    assert get_state(copy)[1] == ("exclude", "clot")
    assert review.undo().tolist() == [1]
    assert review == copy


def test_adopting_another_review_is_one_step():
    review, recovered = Review(3), Review(3)
    review.mark([0], "keep", "mine")
    recovered.mark([2], "exclude", "theirs")
    review.adopt(recovered)
    assert review == recovered
    review.undo()
    assert get_state(review) == [("keep", "mine"), ("", ""), ("", "")]
