"""Reading users' files, and the Apache Beam jobs."""

import logging

# Without its extras, Beam warns about BigQuery and about a memory metric. Nothing here uses them.
_NOISE = ("apitools not found", "Resource module is not available")
logging.getLogger().addFilter(lambda record: not str(record.msg).startswith(_NOISE))
