"""Telling the user which device a training runs on."""

import os
import re
import subprocess

import tensorflow as tf

from keras_copy.hardware import cores


def describe_device(replicas: int = 1) -> str:
    """A sentence that names the device, and a warning if TensorFlow misses a GPU."""
    gpus = tf.config.get_visible_devices("GPU")
    shared = f", as one of {replicas} replicas" if replicas > 1 else ""
    if gpus:
        name = tf.config.experimental.get_device_details(gpus[0]).get("device_name", gpus[0].name)
        return f"Training on the GPU {name}{shared}."
    line = f"Training on the CPU, with {cores()} core{'s' * (cores() > 1)}{shared}."
    if not tf.config.list_physical_devices("GPU") and (unseen := _nvidia_gpus()):
        line += (
            f"\nWarning: this machine has a GPU ({unseen[0]}) that TensorFlow cannot see. Install "
            "NVIDIA's libraries with pip install 'keras-copy[cuda]', or set "
            "CUDA_VISIBLE_DEVICES=-1 to train on the CPU without this warning."
        )
    return line


def _nvidia_gpus() -> list[str]:
    """The names that NVIDIA's driver lists, unless the user has hidden them all."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return []
    try:
        listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return []
    return re.findall(r"^GPU \d+: (.+?) \(UUID", listed.stdout, re.MULTILINE)
