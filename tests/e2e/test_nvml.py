"""GPU metrics and the self-test on a real NVIDIA GPU."""

import os

import pytest
from support import succeed

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/nvidiactl"), reason="no NVIDIA GPU")


def test_metrics_agree_with_nvidia_smi_and_energy_with_power(sonde):
    run = sonde.run("sleep", "4", flags=["--gpu"])
    gpu = run.report["gpu"]["devices"][0]
    metrics = {row["name"]: row for row in gpu["metrics"]}
    query = ["--query-gpu=temperature.gpu,power.draw", "--format=csv,noheader,nounits"]
    degrees, watts = map(float, succeed(["nvidia-smi", "-i", gpu["pci"], *query]).split(","))

    assert metrics["GPU temperature"]["last"] == pytest.approx(degrees, abs=3)
    assert metrics["GPU power"]["last"] == pytest.approx(watts, rel=0.25)
    assert gpu["energy_j"] == pytest.approx(4 * metrics["GPU power"]["mean"], rel=0.25)


def test_the_self_test_traces_its_launches(sonde):
    assert "recorded as 3 calls and 3 kernels" in succeed([sonde.path, "doctor", "--gpu"])
