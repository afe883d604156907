"""What the HTTP API takes and gives. The service and the client share these models."""
