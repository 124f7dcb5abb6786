"""KL and TV for a mixture on a line under ve-edm, by inverting each step at the points of a mesh.

The steps of `euler` and `ei-score` are means of x and the denoiser, which rises, so none folds.
"""

import itertools

import numpy as np


def noised(target, sigma, x):
    """The log density at the points, the score, and the score's slope."""
    means, weights = np.array(target["means"]), np.array(target["weights"])[:, None]
    variances = np.reshape(target["std"], (-1, 1)) ** 2 + sigma**2
    pulls = (means - x) / variances
    logs = (
        np.log(weights / weights.sum() / np.sqrt(2 * np.pi * variances)) - pulls**2 * variances / 2
    )
    top = logs.max(0)
    shares = np.exp(logs - top)
    total = shares.sum(0)
    shares /= total
    score = (shares * pulls).sum(0)
    return top + np.log(total), score, (shares * ((pulls - score) ** 2 - 1 / variances)).sum(0)


def log_output(case, y):
    target, times = case["target"], case["sampler"]["grid"]
    log_slope = 0
    for s, t in itertools.pairwise(reversed(times)):
        weight = t * (t - s) if case["sampler"]["scheme"] == "euler" else (t * t - s * s) / 2
        # The step moves x towards the means, and leaves it at least 1 - weight / t^2 as far away.
        reach = (np.abs(y) + np.abs(target["means"]).max()) / (1 - weight / t**2)
        low, high = -reach, reach
        for _ in range(64):
            x = (low + high) / 2
            above = x + weight * noised(target, t, x)[1] > y
            low, high = np.where(above, low, x), np.where(above, x, high)
        y, log_slope = x, log_slope + np.log1p(weight * noised(target, t, x)[2])
    return noised(target, times[0], y)[0] - log_slope


def distances(case):
    """Intervals, from a mesh that is graded towards each mean and from every other point of it."""
    target, delta = case["target"], case["sampler"]["grid"][-1]
    stds = np.hypot(np.broadcast_to(target["std"], len(target["means"])), delta)
    end = np.arcsinh(9 * stds.max() / stds.min())
    graded = stds.min() * np.sinh(np.linspace(-end, end, 1501))
    y = np.unique(np.array(target["means"]) + graded)
    log_q, log_p = noised(target, delta, y)[0], log_output(case, y)
    q, found = np.exp(log_q), {}
    for name, terms in (("kl", log_q - log_p), ("tv", -np.expm1(np.minimum(log_p - log_q, 0)))):
        fine, coarse = (np.trapezoid((q * terms)[::k], y[::k]) for k in (1, 2))
        radius = 4 * abs(fine - coarse) + 1e-3 * fine + 1e-5
        if name == "tv":  # p may be a spike between two points.
            radius += (q * np.gradient(y)).max()
        found[name] = (float(fine - radius), float(fine + radius))
    return found
