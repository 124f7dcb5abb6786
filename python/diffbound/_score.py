"""A Python callable as a case's score."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ._errors import BadInput
from ._native import Question
from ._tensors import answer_for, is_torch, like

Prediction = Literal[
    "denoiser", "x0", "sample", "score", "noise", "epsilon", "v", "v_prediction", "velocity"
]
Regularity = Literal["smooth", "continuous", "any"]

_LEVEL = ("t", "alpha", "sigma")


def _level_arguments(function: Callable[..., Any]) -> tuple[list[str], list[str]]:
    """Which of t, alpha and sigma follow x by position, and which go by keyword."""
    try:
        first, *parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return ["t"], []
    if first.name in _LEVEL:
        raise BadInput(f"score: the points come first, as in f(x, t), but here '{first.name}' does")
    if isinstance(function, functools.partial):
        parameters = [p for p in parameters if p.name not in function.keywords]
    required = [
        p
        for p in parameters
        if p.default is p.empty and p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
    ]
    unnamed = [p.name for p in required if p.name not in _LEVEL]
    names_time = any(p.name == "t" for p in parameters)
    if unnamed and (names_time or unnamed != [required[0].name]):
        raise BadInput(
            f"score: cannot tell what to pass as '{unnamed[-1]}'; after x and the time, a function "
            "may take only `alpha` and `sigma`"
        )
    positional = [p.name if p.name in _LEVEL else "t" for p in required]
    keywords = [p.name for p in parameters if p.name in _LEVEL and p not in required]
    return (positional, keywords) if positional or keywords else (["t"], [])


class Score:
    """A function as a case's `score`, with what it predicts and how smooth it is.

    It is called on the calling thread as `function(x, t)`, where x is a float64 array of shape
    (n, d) and t a float. Parameters named `alpha` and `sigma` get the noise level. A
    `torch.nn.Module` gets tensors of its own type and device, with one t for each row.

    `regularity` is what you vouch for, in x. "any" admits only the particles. "continuous" and
    "smooth" need float64, since derivatives are taken by differences; "smooth" admits every engine.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        prediction: Prediction = "score",
        regularity: Regularity = "any",
    ) -> None:
        if not callable(function):
            raise BadInput(f"score: expected a function, not a {type(function).__name__}")
        self.function, self.prediction, self.regularity = function, prediction, regularity
        model: Any = function
        self._is_module = is_torch(model, "Module")
        self._positional, self._keywords = _level_arguments(
            model.forward if self._is_module else model
        )

    def _inputs(self, x: NDArray[np.float64], level: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        if not self._is_module:
            return x, level
        module: Any = self.function
        weights = next(module.parameters(), None)
        points = sys.modules["torch"].from_numpy(x) if weights is None else like(x, weights)
        return points, {name: points.new_full((len(x),), value) for name, value in level.items()}

    def _answer(self, x: NDArray[np.float64], question: Question) -> NDArray[Any]:
        names = self._positional + self._keywords
        points, level = self._inputs(x, {name: getattr(question, name) for name in names})
        returned = self.function(
            points,
            *(level[name] for name in self._positional),
            **{name: level[name] for name in self._keywords},
        )
        answer = answer_for(x, returned, "the score")
        if self.regularity != "any" and answer.dtype != np.float64:
            raise BadInput(
                f"the score returned {answer.dtype}, too coarse for regularity='{self.regularity}';"
                " compute in float64 (model.double(), jax_enable_x64), or use 'any'"
            )
        return answer
