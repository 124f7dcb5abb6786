"""The commands. Keyword options are those of the command line, with `_` for `-`."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike, NDArray

from ._job import Job, Progress
from ._results import Measurement, Results
from ._score import Score
from ._tensors import to_doubles

Where = str | os.PathLike[str]
Case = Mapping[str, Any] | Where
Overrides = Mapping[str, Any] | None
AnyScore = Score | Callable[..., Any] | None


def _with_score(overrides: Overrides, score: AnyScore) -> Overrides:
    return overrides if score is None else {"score": score, **(overrides or {})}


def measure(
    case: Case,
    overrides: Overrides = None,
    *,
    score: AnyScore = None,
    progress: Progress | None = None,
    **options: Any,
) -> Measurement:
    """The errors of one case: a dict, a file, or a shipped experiment's name.

    `overrides` maps dotted keys to values. The options are `threads`, `seed` and `device`, and
    for networks that it trains `cache`, `cache_size` and `no_cache`.
    """
    overrides = _with_score(overrides, score)
    return Measurement(Job().perform("measure", [case], overrides, options, progress))


def run(
    experiments: Case | Sequence[Case],
    overrides: Overrides = None,
    *,
    score: AnyScore = None,
    output: Where | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Results:
    """Sweeps and verdicts. With `output`, the results, figures and report are written there.

    Further options are `latex` and `numbers_only`.
    """
    operands = list(experiments) if isinstance(experiments, list | tuple) else [experiments]
    overrides = _with_score(overrides, score)
    results = Results(
        Job().perform("run", operands, overrides, {**options, "output": output}, progress)
    )
    if output is not None and not options.get("numbers_only"):
        results.report = Path(output, "report.html").absolute()
    return results


def sample(
    case: Case,
    n: int | None = None,
    overrides: Overrides = None,
    *,
    law: Literal["sampler", "data", "noised", "prior"] = "sampler",
    score: AnyScore = None,
    progress: Progress | None = None,
    **options: Any,
) -> NDArray[Any]:
    """An array of shape (n, d) in the case's precision. `n` defaults to its `particles`."""
    job = Job()
    options = {"number": n, "from": law, **options}
    job.perform("sample", [case], _with_score(overrides, score), options, progress)
    return job.samples()


def compare(
    samples: ArrayLike | Where,
    reference: ArrayLike | Case,
    overrides: Overrides = None,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Measurement:
    """Distances from samples, one to a row, to other samples or to a case's target.

    The options include `metrics`, `against`, `replicates` and `output`.
    """
    operands = [
        side if isinstance(side, str | os.PathLike | Mapping) else to_doubles(side, name)
        for name, side in (("samples", samples), ("reference", reference))
    ]
    return Measurement(Job().perform("compare", operands, overrides, options, progress))
