"""Reading users' files, and the Apache Beam jobs."""
