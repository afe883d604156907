"""The result of a job, partitions that users bring, and stable ids from one run to the next."""
