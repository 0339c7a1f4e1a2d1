"""Import this first, and TensorFlow runs in a benchmark as it does under the command line."""

from pipeline.cli import quiet_libraries
from pipeline.stages.allocator import keep_freed_memory

quiet_libraries()
keep_freed_memory()
