"""Ctrl-C is heard inside a single piece of work that would take minutes."""

import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

NETWORK = "score={kind: network, train: {steps: 1, width: 512, depth: 8, batch: 2}}"
SFBD = "train={method: sfbd, n: 1e6, pretrain: 1, denoise_steps: 1000}"
FIT = "target={kind: images, path: noise.npy, fit: mixture, components: 1024, rank: 700}"
ENDLESS = {
    "a tile's steps": ("sample", "case.json", NETWORK, "sampler.steps=30000", "-o", "out.npy"),
    "a pool": ("train", "case.json", SFBD, "target.noise=0.3", "-o", "net.safetensors"),
    "a fit": ("sample", "case.json", FIT, "-o", "out.npy"),
    "slices": ("compare", "x.npy", "x.npy", "metrics=sliced_w2", "slices=1e5", "points=1e5"),
}


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@pytest.mark.parametrize("job", ENDLESS)
def test_ctrl_c_ends(diffbound, job):
    rng = np.random.default_rng(0)
    np.save(diffbound.folder / "x.npy", rng.normal(size=(100_000, 2)))
    np.save(diffbound.folder / "noise.npy", rng.integers(0, 256, (2000, 28, 28), np.uint8))
    diffbound.write("case.json", {"target": {"kind": "ring"}})
    command = [diffbound.path, *ENDLESS[job], "--threads=1"]
    with subprocess.Popen(command, cwd=diffbound.folder, stderr=subprocess.PIPE, text=True) as run:
        try:
            while run.poll() is None and cpu_seconds(run) < 0.4:
                time.sleep(0.01)
            run.send_signal(signal.SIGINT)
            assert "interrupted" in run.communicate(timeout=60)[1]
        finally:
            run.kill()
    assert run.returncode == 3
    assert not list(diffbound.folder.glob("out.npy*"))
