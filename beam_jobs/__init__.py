"""Reading users' files, and the Apache Beam jobs."""

import logging

# Beam warns about BigQuery and a memory metric, which nothing here uses, and about the binary
# compatibility of our wheel, which is pure Python.
_NOISE = ("apitools not found", "Resource module is not available", "The .whl package")
for _name in (None, "apache_beam.runners.portability.stager"):
    logging.getLogger(_name).addFilter(lambda record: not str(record.msg).startswith(_NOISE))
