"""From `fun`, `jac`, `hess` and `args` as the caller gave them to plain functions of `x`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from thalweg.formula import Formula


@dataclass(frozen=True)
class Objective:
    """The functions that a run may call. `paired` means that `fun` returns (value, gradient)."""

    fun: Callable[..., Any]
    jac: Any
    hess: Any
    args: tuple[Any, ...]
    paired: bool = False

    @property
    def order(self) -> int:
        """The highest derivative that needs no finite differences."""
        return 0 if not (self.paired or self.jac) else 2 if self.hess else 1


def read_objective(fun: Any, jac: Any, hess: Any, args: Any, order: int) -> Objective:
    """Check the caller's functions, and keep the derivatives up to the `order` that will be used."""
    args = args if isinstance(args, tuple) else (args,)
    if isinstance(fun, Formula):
        for name, given in (("jac", jac is not None), ("hess", hess is not None), ("args", len(args))):
            if given:
                raise ValueError(f"{name} cannot be given with a formula, which brings its own derivatives")
        jac, hess = (fun.compiled(k) if k <= order else None for k in (1, 2))
        return Objective(fun.compiled(0), jac, hess, ())
    if not callable(fun):
        raise TypeError(f"fun must be a function or a formula, not {fun!r:.80}")
    if not (jac is None or callable(jac) or isinstance(jac, bool) or (isinstance(jac, str) and jac == "jax")):
        raise TypeError(
            f"jac must be a function, True, 'jax', or None for finite differences, not {jac!r:.80}"
        )
    if not (hess is None or callable(hess)):
        raise TypeError(f"hess must be a function, or None for finite differences, not {hess!r:.80}")
    if hess is not None and not jac:
        raise ValueError("hess needs jac as well")
    if isinstance(jac, str):
        from thalweg.optimize.jax_derivatives import differentiate

        fun, jac, exact_hess = differentiate(fun, args)
        hess, args = (lambda x, hess=hess, args=args: hess(x, *args)) if hess else exact_hess, ()
    return Objective(
        fun, jac if callable(jac) and order > 0 else None, hess if order > 1 else None, args, jac is True
    )
