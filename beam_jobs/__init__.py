"""Reading users' files, and the Apache Beam jobs."""

import logging

# Importing Beam without its Google Cloud extra warns about BigQuery, which nothing here uses.
logging.getLogger().addFilter(lambda record: not str(record.msg).startswith("apitools not found"))
