import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thalweg.assess.splits import marks_training, shuffled_folds


@pytest.mark.parametrize(
    ("column", "value", "training"),
    [
        ("train", "T", True),
        ("train", "FALSE", False),
        ("split", "1", True),
        ("is_test", "1", False),
        ("isTest", "no", True),
        ("Held out", "yes", False),
        ("validation", "0", True),
        ("train_test", "1", True),
        ("interval", "1", True),
        ("test", "Training", True),
        ("set", "test", False),
        ("set", "hold-out", False),
        ("fold", "2", None),
    ],
)
def test_what_a_mark_means(column, value, training):
    assert marks_training(column, value) is training


@given(st.lists(st.integers(0, 6), min_size=2, max_size=40), st.booleans())
def test_every_row_is_unseen_once_and_never_in_its_own_training(y, stratify):
    folds = shuffled_folds(np.array(y), None, 0, stratify)
    assert sorted(np.concatenate([fold.unseen for fold in folds])) == list(range(len(y)))
    for fold in folds:
        assert len(fold.unseen) and sorted([*fold.training, *fold.unseen]) == list(range(len(y)))


def test_folds_are_shuffled_and_repeatable():
    first, again, other = (shuffled_folds(np.zeros(100), 4, seed, False)[0].unseen for seed in (0, 0, 1))
    assert np.ptp(first) > 50
    assert first.tolist() == again.tolist() != other.tolist()


def test_each_fold_has_its_share_of_a_rare_class():
    y = np.array(["common"] * 95 + ["rare"] * 5, object)
    assert [(y[fold.unseen] == "rare").sum() for fold in shuffled_folds(y, 5, 0, True)] == [1] * 5


def test_more_folds_than_rows_are_refused():
    with pytest.raises(ValueError, match=r"5 folds need .* there are 4"):
        shuffled_folds(np.zeros(4), 5, 0, False)
