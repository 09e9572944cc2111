"""Telling a column that only labels the rows from one that measures something."""

import re

import polars as pl

# Words that never name a quantity.
_IDENTIFIER = re.compile(
    r"(.* )?(id|uid|uuid|identifier|barcode|accession)( (no|nr|number|#))?|id [a-z]+"
    r"|unnamed 0( \d)?|index level 0"
)
# Words that name a label if no value repeats.
_LABEL = re.compile(
    r"(row|sample|subj(ect)?|pat(ient)?|participant|case|record|entry|obs|observation|specimen|serial"
    r"|animal|mouse) ?(id|no|nr|num|number|#|code|names?|index)?"
)
# Words that name a row number if the values count up.
_COUNTER = re.compile(r"#|no|nr|num|number|s[lr]? ?no?|index|idx|key|level 0|run( (no|number|#))?")
# Text with this share of different values has too few repeats to serve as categories.
_DISTINCT_SHARE = 0.9


def is_identifier(values: pl.Series, header: str, *, corner: bool) -> bool:
    """Whether a column is a row number or an identifier. `corner` marks the first one under a header row.

    Numbers alone never decide it, because x, a year or a dose may run 1, 2, 3 too: the header must agree.
    """
    words = " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).lower()))
    named = bool(_IDENTIFIER.fullmatch(words))
    label = bool(_LABEL.fullmatch(words)) or (corner and header in ("", "...1"))  # the latter from R's readr
    if values.dtype != pl.String and not (named or label or _COUNTER.fullmatch(words)):
        return False
    values = values.drop_nulls()
    if len(values) < 2:
        return False
    share = values.n_unique() / len(values)
    if values.dtype == pl.String:
        return share > (0.5 if named else _DISTINCT_SHARE)
    if not (values == values.round()).all():
        return False
    return named or (share == 1 and (label or values.is_sorted()))
