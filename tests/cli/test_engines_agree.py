"""The exact engines against one another."""

import math
import random

import numpy as np
import pytest
from engine_cases import DISTANCES, assert_overlap, assert_sharp, random_sampler


@pytest.mark.parametrize("seed", range(30))
def test_grid_and_flow_agree_with_the_gaussian_engine(measure, seed):
    draw = random.Random(seed)
    case = random_sampler(draw)
    case["target"] = {
        "kind": "gaussian",
        "variances": [draw.uniform(0.01, 3)],
        "mean": draw.uniform(-2, 2),
    }
    case["score"] = {
        "kind": "perturbed",
        "bias": draw.choice([0, 0.03]),
        "scale": draw.choice([0, 0.02]),
    }
    case["metrics"] = [
        *DISTANCES,
        "w2_data",
        "kl_data",
        "prior_tv",
        "early_w2",
        "path_kl",
        "score_error",
    ]
    closed = measure(case, "engine=gaussian")
    assert_sharp(closed)
    assert_overlap(
        closed, measure(case, "engine=" + ("grid" if case["sampler"]["eta"] else "flow"))
    )


@pytest.mark.parametrize("seed", range(30))
def test_a_loose_tolerance_still_covers_the_truth(measure, seed):
    draw = random.Random(seed)
    case = random_sampler(draw) | {"metrics": DISTANCES}
    places = [draw.uniform(-2, 2) for _ in range(3)]
    case["target"] = draw.choice(
        [
            {"kind": "points", "points": places, "weights": [1, draw.random(), 1e-4]},
            {"kind": "mixture", "means": places, "std": [draw.uniform(0.1, 1) for _ in places]},
            {"kind": "box", "low": min(places), "high": max(places)},
        ]
    )
    assert_overlap(measure(case, "tolerance=0.02"), measure(case, "tolerance=1e-7"))


@pytest.mark.parametrize("scheme, eta", [("ei-score", 1), ("heun", 0)])
@pytest.mark.parametrize("turn", [0, 0.7])
def test_the_plane_agrees_with_the_lift_of_a_product(measure, scheme, eta, turn):
    rotation = np.array([[math.cos(turn), -math.sin(turn)], [math.sin(turn), math.cos(turn)]])
    corners = np.array([[x, y] for x in (-0.5, 1) for y in (-0.5, 1)]) @ rotation
    case = {
        "process": {"kind": "vp", "T": 4, "delta": 0.1},
        "sampler": {"scheme": scheme, "eta": eta, "steps": 12, "a": 2},
        "metrics": ["kl", "kl_reverse", "tv", "path_kl", "prior_tv"],
        "tolerance": 1e-5,
    }
    plane = measure(
        case
        | {
            "target": {
                "kind": "mixture",
                "means": corners.tolist(),
                "weights": [1, 2, 2, 4],
                "std": 0.6,
            }
        }
    )
    lifted = measure(
        case
        | {
            "target": {
                "kind": "mixture",
                "means": [-0.5, 1],
                "weights": [1, 2],
                "std": 0.6,
                "copies": 2,
            }
        }
    )
    assert_overlap(plane, lifted)
    assert_sharp(plane, 1e-4)
    assert_sharp(lifted, 1e-4)


@pytest.mark.parametrize("steps", [3, 6])
def test_a_long_last_step_in_a_plane_agrees_with_the_lift(measure, steps):
    case = {
        "process": {"kind": "vp", "T": 5, "delta": 0.05},
        "sampler": {"steps": steps},
        "metrics": ["kl", "kl_reverse"],
        "tolerance": 1e-8,
    }
    corners = [[x, y] for x in (-0.5, 1) for y in (-0.5, 1)]
    plane = measure(case | {"target": {"kind": "mixture", "means": corners, "std": 0.5}})
    line = {"kind": "mixture", "means": [-0.5, 1], "std": 0.5, "copies": 2}
    assert_overlap(plane, measure(case | {"target": line}))
    assert_sharp(plane, 2e-8)


@pytest.mark.parametrize("seed", range(12))
def test_a_crowded_spectrum_agrees_with_its_axes_one_by_one(measure, seed):
    """W2 alone is interpolated between variances. Beside KL, every axis takes every step."""
    draw = random.Random(seed)
    variances = [10 ** draw.uniform(-3, 1) for _ in range(900)] + [0] * 30
    mean = [draw.gauss(0, seed % 2) for _ in variances]
    case = random_sampler(draw)
    case["sampler"]["steps"] *= 3
    case["target"] = {"kind": "gaussian", "variances": variances, "mean": mean}
    case["score"] = {"kind": "perturbed", "scale": 0.02} if seed % 3 == 0 else {"kind": "exact"}
    alone = measure(case | {"metrics": ["w2"]})["w2"]
    direct = measure(case | {"metrics": ["w2", "kl"]})["w2"]
    assert alone["low"] <= direct["low"] <= direct["high"] <= alone["high"]
    assert abs(alone["value"] - direct["value"]) < 1e-13 * max(direct["value"], 30)


def test_a_rotated_line_with_a_biased_score_agrees_with_the_plane(measure):
    """The second target differs from the first by 1e-9, which keeps it from being rotated."""
    case = {
        "process": {"kind": "rf", "T": 0.9, "delta": 0.2},
        "sampler": {"scheme": "euler", "eta": 0, "steps": 12},
        "score": {"kind": "perturbed", "bias": 0.2},
        "metrics": ["kl", "tv", "score_error"],
    }
    target = {"kind": "mixture", "means": [[1, 0.2], [-0.5, 1]], "std": 0.7}
    rotated, plane = (
        measure(case | {"target": target | {"std": [0.7, 0.7 + gap]}}) for gap in (0, 1e-9)
    )
    for name, metric in rotated.items():
        assert metric["value"] == pytest.approx(plane[name]["value"], rel=2e-6)
