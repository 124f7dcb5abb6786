"""Samples against a case's target: in `compare`, and through `sampler.samples`."""

import json
import math

import numpy as np
import pytest

# q_0 is N(0, 1), and q_delta is N(0, 2).
CASE = {
    "target": {"kind": "gaussian", "variances": [1]},
    "process": {"kind": "ve-edm", "T": 10, "delta": 1},
}
STEPS = [2, 4, 8, 16, 32]


def save(diffbound, name, samples):
    (diffbound.folder / name).parent.mkdir(parents=True, exist_ok=True)
    np.save(diffbound.folder / name, samples)
    return name


def noised(count, shift=0.0, seed=0):
    return np.random.default_rng(seed).normal(shift, math.sqrt(2), count)


def holds(metric, truth):
    return metric["low"] <= truth <= float(metric["high"])


def test_compare_says_which_law_it_means(diffbound):
    words = "compare", save(diffbound, "x.npy", noised(4000)), diffbound.write("c.yaml", CASE)
    default, data = diffbound.json(*words), diffbound.json(*words, "--against", "q_0")
    assert (default["against"], data["against"]) == ("q_delta", "q_0")
    assert all(metric["at_floor"] for metric in default["metrics"].values())
    assert data["metrics"]["w2"]["low"] > 0.3
    assert holds(data["metrics"]["w2"], math.sqrt(2) - 1)
    assert holds(data["metrics"]["kl"], (math.log(2) - 0.5) / 2)
    assert "q_delta, the target of c.yaml noised to delta = 1" in diffbound(*words).stdout
    assert not diffbound.json(*words, "process.delta=0.1")["metrics"]["w2"]["at_floor"]
    diffbound.write("c.yaml", {"target": CASE["target"]})
    assert diffbound.json(*words)["metrics"] == data["metrics"]


def test_compare_finds_a_missing_mode(diffbound):
    """The process shrinks the means to a tenth, and the padding plays no part."""
    random = np.random.default_rng(0)
    target = {"kind": "points", "points": [-100, 0, 100], "pad": {"dim": 1}}
    process = {"kind": "rf", "T": 0.99, "delta": 0.9}
    samples = np.c_[random.choice([0, 10], 600), np.zeros(600)] + random.normal(0, 0.9, (600, 2))
    case = diffbound.write("c.yaml", {"target": target, "process": process})
    record = diffbound.json("compare", save(diffbound, "x.npy", samples), case)
    assert holds(record["metrics"]["mode_tv"], 1 / 3)
    assert [round(2 * mode["weight"]["value"]) for mode in record["modes"]] == [0, 1, 1]
    assert all(mode["differs"] for mode in record["modes"])


def test_compare_refuses_a_mismatch_and_a_target_without_density(diffbound):
    case = diffbound.write("c.yaml", {"target": {"kind": "sphere", "dim": 2, "radius": 1}})
    samples = np.random.default_rng(0).normal(size=(100, 2))
    assert "transposed" in diffbound.refuses("compare", save(diffbound, "x.npy", samples.T), case)
    assert "samples come first" in diffbound.refuses("compare", case, "x.npy")
    record = diffbound.json("compare", save(diffbound, "x.npy", samples), case)
    assert "no density" in record["unavailable"]["kl"]


def test_measure_reads_the_file_in_place_of_the_sampler(diffbound):
    save(diffbound, "sub/out/euler-0016-0.5.npy", noised(5000, shift=1))
    sampler = {"scheme": "euler", "steps": 16, "samples": "out/{scheme}-{K:04d}-{eps}.npy"}
    truth = {
        "w1": 1,
        "w2": 1,
        "kl": 0.25,
        "tv": math.erf(0.25),
        "frechet": 1,
        "w2_data": math.hypot(1, math.sqrt(2) - 1),
        "early_w2": math.sqrt(2) - 1,
    }
    case = {**CASE, "sampler": sampler, "vars": {"eps": 0.5}, "metrics": [*truth, "path_kl"]}
    record = diffbound.json("measure", diffbound.write("sub/c.yaml", case))
    assert record["engine"] == "samples"
    assert record["case"]["sampler"]["samples"].endswith("/sub/out/euler-0016-0.5.npy")
    assert list(record["unavailable"]) == ["path_kl"]
    for name, value in truth.items():
        assert record["metrics"][name]["value"] == pytest.approx(value, rel=0.2), name
        assert holds(record["metrics"][name], value), name
    assert record["metrics"]["early_w2"]["kind"] == "exact"


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("out/{K}.npy", "out/64.npy: cannot open"),
        ("{Kk}.npy", "Kk"),
        ("{K.npy", "never closed"),
        ("{K:s}.npy", "unknown format"),
        ("wide.npy", "dimension 3"),
        (["a.npy"], "expected a path"),
    ],
)
def test_a_bad_pattern_is_refused(diffbound, pattern, cause):
    save(diffbound, "wide.npy", np.ones((5, 3)))
    case = diffbound.write("c.yaml", {**CASE, "sampler": {"samples": pattern}})
    message = diffbound.refuses("measure", case)
    assert "c.yaml:1: sampler.samples" in message
    assert cause in message


def verdicts(diffbound, make_samples, claims, **changes):
    for steps in STEPS:
        save(diffbound, f"out/{steps}.npy", make_samples(steps))
    experiment = {
        **CASE,
        "sampler": {"samples": "out/{K}.npy"},
        "metrics": ["w2"],
        "sweep": {"sampler.steps": STEPS},
        "claims": [{"name": str(i), "along": "sampler.steps", **c} for i, c in enumerate(claims)],
        **changes,
    }
    results = diffbound.json("run", diffbound.write("e.yaml", experiment), "-o", "results")
    return [claim["verdict"] for claim in results["experiments"][0]["claims"]]


@pytest.mark.parametrize("dim", [1, 8])
def test_the_noise_floor_violates_nothing(diffbound, dim):
    """A perfect sampler's scores are level in K, and far above these bounds."""
    claims = [
        {"metric": metric, "bound": "1e-6 / K", "constant": constant}
        for metric in ("w1", "w2", "kl", "tv", "sliced_w2", "mmd", "frechet")
        for constant in (1, "unknown")
    ]
    target = {"kind": "gaussian", "variances": [1] * dim}
    found = verdicts(diffbound, lambda k: noised((300, dim), seed=k), claims, target=target)
    assert set(found) == {"inconclusive"}
    (experiment,) = json.loads((diffbound.folder / "results/results.json").read_text())[
        "experiments"
    ]
    assert all("more samples" in claim["remedy"] for claim in experiment["claims"])


def test_an_error_above_the_floor_is_judged(diffbound):
    claims = [
        {"metric": "w2", "bound": "80 / K", "constant": 1},
        {"metric": "w2", "bound": "20 / K", "constant": 1},
        {"metric": "w2", "bound": "1 / K", "constant": "unknown"},
        {"metric": "w2", "bound": "1 / sqrt(K)", "constant": "unknown"},
    ]
    found = verdicts(diffbound, lambda k: noised(30000, shift=64 / k, seed=k), claims)
    assert found == ["holds", "violated", "tight", "loose"]


def test_a_rewritten_file_is_measured_again(diffbound):
    claim = {"metric": "w2", "bound": 1, "constant": 1}
    assert verdicts(diffbound, lambda k: noised(500), [claim]) == ["holds"]
    assert verdicts(diffbound, lambda k: noised(500, shift=3), [claim]) == ["violated"]


def test_without_a_file_the_sampler_is_drawn_from(diffbound, gaussian, euler_w2):
    """Between centred Gaussians on a line, both distances are W2."""
    diffbound.write("own.json", gaussian | {"metrics": ["sliced_w2", "frechet", "mode_tv"]})
    found = diffbound.json("measure", "own.json", "sampler.steps=1", "particles=4000")
    for name in ("sliced_w2", "frechet"):
        assert 0 < found["metrics"][name]["low"] < euler_w2(1) < found["metrics"][name]["high"]
    assert "several components" in found["unavailable"]["mode_tv"]
