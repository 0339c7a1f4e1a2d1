"""`make demo`: generate a task, run every stage on it, serve the model and query it over gRPC.

The messages are generated, and the names, codes and amounts in those that are queried are drawn
afresh, so the model can only get them right by copying.
"""

import shlex
import subprocess
import sys
from pathlib import Path

from pipeline.cli.output import mark_copied
from pipeline.synthetic import generate
from serving.client import Client

FOLDER = Path("runs/demo")
KERAS_COPY = str(Path(sys.executable).with_name("keras-copy"))


def announce(command: str) -> list[str]:
    print(f"\n$ keras-copy {command}", flush=True)
    return [KERAS_COPY, *shlex.split(command)]


def run(command: str) -> None:
    if status := subprocess.run(announce(command)).returncode:
        sys.exit(status)


def query(address: str) -> None:
    rows = list(generate("messages", 6, seed=3))
    print(f"\nAsking {address} over gRPC. Copied words are in [brackets].\n")
    with Client(address) as client:
        for row, prediction in zip(rows, client.predict([r["source"] for r in rows]), strict=True):
            print(f"  in   {row['source']}\n  out  {mark_copied(prediction, '[', ']')}\n")


def serve_and_query(out: Path) -> None:
    command = announce(f"serve {shlex.quote(str(out))} --port 0 --rest-port 0")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            ready = server.stdout.readline().split()  # grpc HOST:PORT rest HOST:PORT
            if not ready:
                sys.exit("The server did not start.")
            query(ready[1])
        finally:
            server.terminate()


def main() -> None:
    train, test, out = FOLDER / "train.jsonl", FOLDER / "test.jsonl", FOLDER / "run"
    run(f"generate messages --count 12000 --seed 1 --out {train}")
    run(f"generate messages --count 300 --seed 2 --out {test}")
    options = "--preset small --steps 400 --set data.vectors=none"
    run(f"run --train {train} --test {test} --out {out} {options}")
    serve_and_query(out)
    print(f"The run's report:  {out}/report.html")
    print(f'Try your own:  {Path(KERAS_COPY)} predict {out}/model.tflite "TEXT"')


if __name__ == "__main__":
    main()
