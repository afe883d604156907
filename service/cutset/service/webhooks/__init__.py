"""Telling a receiver that a job, a batch or a scheduled run has ended."""
