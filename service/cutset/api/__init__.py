"""What the HTTP API takes and gives, in a module per resource.

The service and the client share these models, so they import no FastAPI, SQL or Dask.
"""
