"""Import this first, and TensorFlow runs in a benchmark as it does under the command line."""

from keras_copy.training.allocator import keep_freed_memory
from pipeline.cli import quiet_libraries

quiet_libraries()
keep_freed_memory()
