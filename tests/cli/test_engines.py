"""The exact engines against closed forms, and at their limits."""

import math

import numpy as np
import pytest
from engine_cases import DISTANCES, MIXTURE, assert_overlap, assert_sharp
from scipy import integrate, optimize, stats


@pytest.mark.parametrize("dim", [2, 3, 40, 100_000])
def test_the_lift_gives_the_chi_squared_tv(measure, dim):
    case = {
        "target": {"kind": "gaussian", "variances": 1, "copies": dim},
        "process": {"kind": "ve-edm", "T": 20},
        "metrics": ["prior_tv"],
    }
    crossing = dim * 401 * math.log(401 / 400)
    expected = stats.chi2.cdf(crossing, dim) - stats.chi2.cdf(crossing * 400 / 401, dim)
    tv = measure(case)["prior_tv"]
    assert tv["low"] <= expected <= tv["high"] <= tv["low"] + 1e-5 * expected


def test_one_coarse_step_needs_the_far_tail_of_p(measure):
    """p is far narrower than q, so KL lies where p is tiny. The sum is taken in logs."""
    case = {
        "target": {"kind": "mixture", "means": [-1, 1], "std": 0.5},
        "process": {"kind": "ve-edm", "T": 2, "delta": 0.02},
        "sampler": {"scheme": "ei-denoiser", "steps": 1},
        "metrics": ["kl"],
        "tolerance": 1e-8,
    }
    x, y = np.linspace(-120, 120, 24001), np.linspace(-5, 5, 201)
    denoiser = (0.25 * x + 4 * np.tanh(x / 4.25)) / 4.25
    mean, noise = denoiser + 1e-4 * (x - denoiser), 0.02 * math.sqrt(1 - 1e-4)
    terms = stats.norm.logpdf(x, 0, 2) + stats.norm.logpdf(y[:, None], mean, noise) + math.log(0.01)
    q = (
        stats.norm.pdf(y, -1, math.hypot(0.5, 0.02)) + stats.norm.pdf(y, 1, math.hypot(0.5, 0.02))
    ) / 2
    expected = integrate.trapezoid(q * (np.log(q) - np.logaddexp.reduce(terms, axis=1)), y)
    assert measure(case)["kl"]["value"] == pytest.approx(expected, rel=1e-7)


def test_ddim_between_separated_modes_of_a_plane_is_sharp(measure):
    """Its map squeezes the gaps into slanted ridges, which only integrals over y resolve."""
    case = {"sampler": {"scheme": "ei-denoiser", "eta": 0}, "metrics": DISTANCES[:3]}
    means = [[0.6 * x - 0.8 * y, 0.8 * x + 0.6 * y] for x in (-0.7, 0.8) for y in (-0.7, 0.8)]
    square = {"kind": "mixture", "means": means, "std": 0.1}
    line = {"kind": "mixture", "means": [-0.7, 0.8], "std": 0.1, "copies": 2}
    found = measure(case | {"target": square, "tolerance": 1e-3})
    assert_sharp(found, 2e-3)
    assert_overlap(found, measure(case | {"target": line}))


def test_a_folded_map_sums_its_branches(measure):
    """x -> x + 3 score(x) on two atoms has three branches. Sorting its images gives W2."""
    case = {
        "target": {"kind": "points", "points": [-1, 1]},
        "process": {"kind": "ve-edm", "T": 1.5, "delta": 0.4},
        "sampler": {"scheme": {"x": 1, "score": 3}, "steps": 1},
        "metrics": ["w2", "w1"],
    }
    levels = (np.arange(400_000) + 0.5) / 400_000
    x, y = stats.norm.ppf(levels, 0, 1.5), np.linspace(-4, 4, 100_001)
    images = x + 3 * (np.tanh(x / 2.25) - x) / 2.25
    assert (np.diff(images) < 0).any() and (np.diff(images) > 0).any()
    gaps = np.sort(images) - np.interp(
        levels, (stats.norm.cdf(y, -1, 0.4) + stats.norm.cdf(y, 1, 0.4)) / 2, y
    )
    found = measure(case)
    assert found["w2"]["value"] == pytest.approx(np.sqrt(np.mean(gaps**2)), rel=2e-5)
    assert found["w1"]["value"] == pytest.approx(np.mean(abs(gaps)), rel=2e-5)


def test_atoms_are_moved_to_by_their_quantiles(measure):
    """W2 from two atoms to their noised selves, each half of which goes to one atom."""
    case = {
        "target": {"kind": "points", "points": [-1, 1], "weights": [1, 3]},
        "process": {"kind": "ve-edm", "delta": 0.5},
        "metrics": ["early_w2", "early_tv", "early_kl"],
    }

    def mixed(function, y):
        return (function(y, -1, 0.5) + 3 * function(y, 1, 0.5)) / 4

    cut = optimize.brentq(lambda y: mixed(stats.norm.cdf, y) - 0.25, -2, 2, xtol=1e-14)
    cost = sum(
        integrate.quad(lambda y, atom=atom: (y - atom) ** 2 * mixed(stats.norm.pdf, y), *ends)[0]
        for atom, ends in [(-1, (-8, cut)), (1, (cut, 8))]
    )
    found = measure(case)
    assert found["early_w2"]["value"] == pytest.approx(math.sqrt(cost), rel=1e-7)
    assert (found["early_tv"]["value"], found["early_kl"]["value"]) == (1, math.inf)


def test_the_slope_between_two_atoms(measure):
    case = {
        "target": {"kind": "points", "points": [-1, 1]},
        "process": {"kind": "ve-edm", "T": 10, "delta": 0.3},
        "sampler": {"scheme": "rk4", "steps": 2000},
        "metrics": ["map_slope"],
    }
    assert measure(case)["map_slope"]["value"] == pytest.approx(
        0.03 * math.exp(0.5 / 0.09 - 0.005), rel=1e-6
    )


@pytest.mark.parametrize("scheme, eta", [("dpmpp-2m", 0), ("ei-denoiser", 1)])
def test_a_point_mass_is_reached_exactly(measure, scheme, eta):
    case = {
        "target": {"kind": "points", "points": [2]},
        "process": {"kind": "ve-edm", "delta": 0},
        "sampler": {"scheme": scheme, "eta": eta, "steps": 5},
    }
    found = measure(case)
    assert found["w2"]["high"] < 1e-12
    assert found["kl"]["high"] == found["tv"]["high"] == 0


def test_rectified_flow_starts_at_one(diffbound, measure):
    case = {
        "target": MIXTURE,
        "process": {"kind": "rf", "T": 1, "delta": 0.05},
        "sampler": {"scheme": "euler", "eta": 0, "steps": 10, "grid": "uniform"},
    }
    euler = measure(case)
    assert_sharp(euler)
    assert_overlap(euler, measure(case, "sampler.scheme=ei-denoiser"))
    assert measure(case, "process.T=1 - 1e-9")["kl"]["value"] == pytest.approx(
        euler["kl"]["value"], rel=1e-6
    )
    for words in (
        ["sampler.scheme=ei-score"],
        ["sampler.eta=1"],
        ["sampler.grid=log-snr"],
        ["metrics=[path_kl]"],
    ):
        assert "lower T" in diffbound.refuses("measure", "case.json", *words)


def test_own_formulas_reproduce_the_built_in_kinds(measure):
    case = {
        "target": MIXTURE,
        "process": {"kind": "ou", "T": 3, "delta": 0.01},
        "sampler": {"scheme": "euler", "steps": 20},
        "metrics": ["kl", "path_kl"],
    }
    custom = {
        "process": case["process"]
        | {"kind": "custom", "alpha": "exp(-t)", "sigma": "sqrt(-expm1(-2*t))"}
    }
    assert_overlap(
        measure(case),
        measure(case | custom, "sampler.scheme={x: 1 - h*f, score: h*g2, noise: sqrt(h*g2)}"),
    )
    assert_overlap(
        measure(case, "sampler.scheme=ei-score"), measure(case | custom, "sampler.scheme=ei-score")
    )


def test_a_listed_grid_sets_the_ends_and_the_steps(diffbound, measure):
    case = {
        "target": MIXTURE,
        "process": "ve-edm",
        "sampler": {"grid": [1.1 - k / 10 for k in range(11)]},
    }
    assert_overlap(
        measure(case),
        measure(
            case,
            "process={kind: ve-edm, T: 1.1, delta: 1.1 - 1}",
            "sampler={grid: uniform, steps: 10}",
        ),
    )
    assert diffbound.json("measure", "case.json")["nfe"] == 10


@pytest.mark.parametrize("target", [MIXTURE, {"kind": "gaussian", "variances": 1}])
@pytest.mark.parametrize("noise", [0, 1])
def test_an_unstable_scheme_is_reported_as_diverged(diffbound, target, noise):
    case = {
        "target": target,
        "sampler": {"scheme": {"x": 3, "score": "h", "noise": noise}, "steps": 40},
        "metrics": ["kl"],
    }
    record = diffbound.json("measure", diffbound.write("case.json", case))
    assert record["diverged"] and record["metrics"] == {}


def test_the_grid_refuses_what_is_over_its_budget(diffbound):
    case = {
        "target": {"kind": "ring", "std": 0.05},
        "process": "ve-edm",
        "sampler": {"eta": 0.05},
        "engine": "grid",
    }
    assert "budget" in diffbound("measure", diffbound.write("case.json", case), status=3).stderr


def test_threads_do_not_change_the_digits(measure):
    case = {
        "target": {"kind": "ring", "modes": 3, "std": 0.8},
        "sampler": {"steps": 24, "a": 2},
        "process": {"kind": "vp", "T": 5, "delta": 0.05},
        "metrics": ["kl", "tv", "path_kl"],
        "tolerance": 1e-3,
    }
    assert measure(case, "--threads", 1) == measure(case, "--threads", 3)


@pytest.mark.parametrize(
    "change, cause",
    [
        (
            {
                "target": {"kind": "points", "points": [0, 1]},
                "process": {"kind": "ve-edm", "delta": 0},
                "sampler": {"scheme": "heun"},
            },
            "process.delta",
        ),
        ({"target": {"kind": "gaussian", "covariance": [[1, 2], [2, 1]]}}, "negative eigenvalue"),
        ({"target": {"kind": "gaussian", "covariance": [[1, 0.5], [0, 1]]}}, "symmetric"),
        ({"target": MIXTURE | {"weights": [1]}}, "1 weights for 2"),
        ({"target": {"kind": "box", "low": 1, "high": 1}}, "above low"),
        (
            {"target": {"kind": "piecewise", "knots": [0, 1], "coefficients": [[1, -2]]}},
            "negative at",
        ),
        ({"process": {"kind": "custom", "alpha": 1, "sigma": "2 - t"}}, "must fall"),
        (
            {"process": {"kind": "custom", "alpha": 1, "sigma": "t", "g2": "t"}},
            "alpha and sigma give",
        ),
        ({"process": "ve-edm", "sampler": {"prior": "stationary"}}, "no stationary law"),
        ({"sampler": {"scheme": "heun", "eta": 1}}, "eta = 0 only"),
        ({"sampler": {"grid": [3, 1, 2, 0.1]}}, "must fall"),
        ({"engine": "gaussian"}, "Gaussian target"),
        ({"metrics": ["kll"]}, "did you mean 'kl'"),
    ],
)
def test_a_case_that_makes_no_sense_is_refused(diffbound, change, cause):
    assert cause in diffbound.refuses(
        "measure", diffbound.write("case.json", {"target": MIXTURE} | change)
    )


def test_path_kl_survives_a_signal_that_underflows(measure):
    case = {
        "target": {"kind": "gaussian", "variances": 2, "mean": 1},
        "process": {"kind": "vp", "T": 1e4},
        "sampler": {"scheme": "ei-denoiser"},
        "metrics": ["path_kl"],
    }
    closed = measure(case)
    assert closed["path_kl"]["low"] > 0.1
    assert_overlap(closed, measure(case, "engine=grid"))


def test_data_that_are_partly_an_atom(measure):
    case = {
        "target": {"kind": "mixture", "means": [0, 1], "std": [0, 1], "weights": [2, 1]},
        "process": {"kind": "ve-edm", "delta": 0.5},
        "metrics": ["early_kl", "early_kl_reverse", "early_tv"],
    }
    y = np.linspace(-12, 14, 200_001)
    p = (2 * stats.norm.pdf(y, 0, 0.5) + stats.norm.pdf(y, 1, math.hypot(1, 0.5))) / 3
    q = stats.norm.pdf(y, 1, 1) / 3
    found = measure(case)
    assert found["early_kl"]["value"] == math.inf
    assert found["early_kl_reverse"]["value"] == pytest.approx(
        integrate.trapezoid(p * np.log(p / q), y), rel=1e-6
    )
    assert found["early_tv"]["value"] == pytest.approx(
        1 - integrate.trapezoid(np.minimum(p, q), y), rel=1e-6
    )


def test_tv_when_one_block_outweighs_many_others(measure):
    case = {
        "target": {"kind": "gaussian", "variances": 0.06, "pad": {"dim": 500}},
        "process": {"kind": "ve-edm", "T": 75},
        "sampler": {"eta": 0},
        "metrics": ["prior_tv"],
    }
    for tolerance in (1e-2, 1e-4):
        assert_overlap(measure(case), measure(case, "engine=flow", f"tolerance={tolerance}"))
