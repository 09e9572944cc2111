"""Telling a column that only labels the rows from one that measures something."""

import re

import polars as pl

# Words that never name a quantity.
_IDENTIFIER = re.compile(r"(.* )?(id|uid|uuid|identifier|barcode|accession)|id .*|unnamed 0|index level 0")
# Words that name a label if no value repeats.
_LABEL = re.compile(
    r"(row|sample|subject|patient|participant|case|record|obs|observation|specimen|serial|animal|mouse)"
    r" ?(id|no|nr|num|number|names?|index)?|#|no|nr|s no|index|idx|key|code"
)


def is_identifier(values: pl.Series, header: str, *, first: bool) -> bool:
    """Whether a column is a row number or an identifier.

    Numbers alone never decide it, because x, a year or a dose may run 1, 2, 3 too: the header must agree.
    """
    words = " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).lower()))
    named, label = _IDENTIFIER.fullmatch(words), _LABEL.fullmatch(words) or (first and not header)
    if values.dtype != pl.String and not (named or label):
        return False
    values = values.drop_nulls()
    if len(values) < 2:
        return False
    if values.dtype == pl.String:
        # A category that is never seen twice can predict nothing.
        return bool(named) or values.n_unique() == len(values)
    if values.dtype.is_float() and not (values == values.round()).all():
        return False
    return bool(named) or values.n_unique() == len(values)
