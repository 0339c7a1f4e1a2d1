"""`make demo-calls`: train on generated commands, and turn sentences into calls with the int8 file.

A tagger points the words at fields in one pass. The tools' schema is inside the file, so whatever
it answers is a valid call. It declines where its confidence is too low, as for a request that no
tool serves.
"""

from pathlib import Path

from demo import KERAS_COPY, run

import serving
from pipeline.console import native_logs_hidden

FOLDER = Path("runs/calls-demo")
SENTENCES = (
    "kill the lights in the conservatory",
    "Wake me up at 6:45 on work days, thanks",
    "book dinner with Ingeborg and Tunde on Friday at 19:30",
    'tell Priyanka that the password is "heron42"',
    "who painted the ceiling of the Sistine Chapel?",
)


def ask(file: Path) -> None:
    print(f"\nAsking {file}, without TensorFlow.\n")
    with native_logs_hidden():
        predictions = list(serving.load(file).predict(SENTENCES))
    for sentence, prediction in zip(SENTENCES, predictions, strict=True):
        answer = "declined" if prediction.declined else prediction.text
        print(f"  in   {sentence}\n  out  {answer}  (confidence {prediction.confidence:.2f})")
        for field in prediction.fields:
            if field.span:
                print(f"       {field.name} is characters {field.span[0]} to {field.span[1]}")
        print()


def main() -> None:
    train, tools, out = FOLDER / "train.jsonl", FOLDER / "tools.json", FOLDER / "run"
    run(f"generate commands --count 12000 --seed 1 --out {train} --tools {tools}")
    run(
        f"run --train {train} --schema {tools} --out {out} --preset small --steps 400 "
        "--set decode.min_confidence=0.5 --set export.tflite=false --set data.vectors=none"
    )
    run(f"tflite {out} --quantize int8")
    ask(out / "model-int8.tflite")
    print(f"The run's report:  {out}/report.html")
    print(f'Try your own:  {KERAS_COPY} predict {out}/model-int8.tflite "TEXT"')


if __name__ == "__main__":
    main()
