"""What training says of its device. A script stands in for NVIDIA's driver."""

import pytest
import tensorflow as tf

from keras_copy.training.devices import describe_device


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Sets what the driver lists, and what TensorFlow sees."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def set_up(listing=None, seen=()):
        if listing:
            (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{listing}'\n")
            (tmp_path / "nvidia-smi").chmod(0o700)
        for name in ("get_visible_devices", "list_physical_devices"):
            monkeypatch.setattr(tf.config, name, lambda kind: list(seen))

    return set_up


@pytest.mark.parametrize("listing", [None, "NVIDIA-SMI has failed: no driver"])
def test_a_machine_without_a_gpu_gets_no_warning(machine, listing):
    machine(listing)
    assert describe_device().startswith("Training on the CPU, with")
    assert "Warning" not in describe_device()


def test_a_gpu_that_tensorflow_misses_is_named_unless_the_user_hid_it(machine, monkeypatch):
    machine("GPU 0: NVIDIA GeForce RTX 4060 (UUID: GPU-0)")
    assert "(NVIDIA GeForce RTX 4060) that TensorFlow cannot see" in describe_device()
    assert "keras-copy[cuda]" in describe_device()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert "Warning" not in describe_device()


def test_a_gpu_that_tensorflow_sees_is_named(machine, monkeypatch):
    machine("GPU 0: T4 (UUID: GPU-0)", [tf.config.PhysicalDevice("/physical_device:GPU:0", "GPU")])
    details = {"device_name": "Tesla T4"}
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda gpu: details)
    assert describe_device(2) == "Training on the GPU Tesla T4, as one of 2 replicas."
