"""Column names: made distinct, and found from a user's spelling."""

import difflib
import re
import unicodedata
from collections import Counter, defaultdict
from functools import cached_property

from thalweg.tables.spelling import listed, quoted


def _tidy(header: str) -> str:
    return " ".join(unicodedata.normalize("NFC", header).replace("\ufeff", "").replace("\u200b", "").split())


def _folded(name: str) -> str:
    """The same for spellings that differ in case, or in spaces, hyphens and underscores between words."""
    return re.sub(r"(?<=\w)[ _-]+(?=\w)", "_", unicodedata.normalize("NFKC", _tidy(name)).casefold())


class Names:
    """A distinct name for each header: `column_3` for a blank one, `CNS_1` and `CNS_2` for repeats."""

    def __init__(self, headers: list[str], table: str) -> None:
        self.headers = [_tidy(header) or f"column_{j + 1}" for j, header in enumerate(headers)]
        self.table = table
        counts, used = Counter(self.headers), Counter[str]()
        self.repeated = [header for header, count in counts.items() if count > 1]
        self.distinct: list[str] = []
        taken = set(self.headers)
        for header in self.headers:
            name = header
            while counts[header] > 1 and name in taken:
                used[header] += 1
                name = f"{header}_{used[header]}"
            taken.add(name)
            self.distinct.append(name)
        self._exact = set(self.distinct)

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for header, name in zip(self.headers, self.distinct, strict=True):
            for key in {_folded(header), _folded(name)}:
                names[key].append(name)
        return names

    def matching(self, spelling: str) -> list[str]:
        """The columns that `spelling` could mean."""
        if _tidy(spelling) in self._exact:
            return [_tidy(spelling)]
        return self._by_folded.get(_folded(spelling), [])

    def resolve(self, spelling: str) -> str:
        """The one column that `spelling` means."""
        matches = self.matching(spelling)
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise ValueError(f"{self.table}: the column {quoted(spelling)} could be any of {listed(matches)}")
        nearest = difflib.get_close_matches(_folded(spelling), self._by_folded, n=1, cutoff=0.5)
        hint = f"; did you mean {quoted(self._by_folded[nearest[0]][0])}?" if nearest else "."
        raise ValueError(
            f"{self.table} has no column {quoted(spelling)}{hint} Its columns are {listed(self.distinct, 20)}"
        )
