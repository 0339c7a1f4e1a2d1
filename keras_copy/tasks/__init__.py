"""The four tasks, one in each folder, and what those of text share.

A task of text is a subclass of `text_task.TextTask`, named in `TEXT_TASKS`.
"""

TEXT_TASKS = (
    "editing.task:Editing",
    "extraction.tagger.task:Tagging",
    "extraction.task:Extraction",
    "free_text.task:FreeText",
)
"""The first that takes a data set has it. They go by name, since each builds on this package."""
