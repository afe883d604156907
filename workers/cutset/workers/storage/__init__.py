"""The files that the service and its workers share, on disk or S3."""
