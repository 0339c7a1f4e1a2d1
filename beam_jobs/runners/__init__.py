"""Running a Beam job on this machine or a cluster, and the job's scratch space."""
