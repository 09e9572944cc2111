"""Storing a scikit-learn estimator as its parameters and a list of its fitted attributes."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np


class StoredEstimator:
    """Lets `save` and `load` handle an estimator. The names in `_stored_attributes` are permanent."""

    _stored_attributes: ClassVar[tuple[str, ...]]
    get_params: Callable[..., dict[str, Any]]

    def _validate_stored(self) -> None:
        """Raise ValueError if the restored attributes do not fit together: kernels check no indices."""

    def _stored(self) -> dict[str, Any]:
        fitted = {name: getattr(self, name) for name in self._stored_attributes if hasattr(self, name)}
        if not fitted:
            raise ValueError(f"this {type(self).__name__} is not fitted yet, so there is nothing to save")
        # A live generator has moved on since the fit, so it would not repeat it anyway.
        parameters = {
            name: None if isinstance(value, np.random.RandomState | np.random.Generator) else value
            for name, value in self.get_params(deep=False).items()
        }
        parameters |= {name: tuple(value) for name, value in parameters.items() if isinstance(value, range)}
        return {"parameters": parameters, "fitted": fitted}

    @classmethod
    def _from_stored(cls, stored: dict[str, Any]) -> Self:
        estimator = cls(**stored["parameters"])
        for name, value in stored["fitted"].items():
            if name not in cls._stored_attributes:
                raise ValueError(f"a {cls.__name__} has no attribute {name!r}")
            setattr(estimator, name, value)
        estimator._validate_stored()
        return estimator
