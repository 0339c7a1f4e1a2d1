"""Starts `keras-copy` commands as forks of one process, so that TensorFlow is imported once.

Each line of standard input is a JSON list of jobs, which run side by side. When all have ended, a
line of standard output gives their exit statuses.
"""

import json
import os
import signal
import sys

import keras  # noqa: F401
import tensorflow_text  # noqa: F401

from pipeline.cli import main


def start(arguments, environment, prelude, log):
    if pid := os.fork():
        return pid
    signal.alarm(600)
    file = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(file, stream.fileno())
    os.environ.update(environment)
    exec(prelude, {})
    sys.exit(main(arguments))


for line in sys.stdin:
    pids = [start(**job) for job in json.loads(line)]
    print([os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) for pid in pids], flush=True)
