"""python run_tflite.py model.tflite TEXT. Needs only ai-edge-litert and NumPy."""

import sys

import numpy as np
from ai_edge_litert.interpreter import Interpreter

run = Interpreter(sys.argv[1]).get_signature_runner("serving_default")
source = np.zeros(run.get_input_details()["source"]["shape"], np.int32)
codes = [ord(character) for character in sys.argv[2]][: len(source)]
source[: len(codes)] = codes
print("".join(chr(code) for code in run(source=source)["text"] if code))
