"""A Python client for the service."""

from cutset.client.client import Client
from cutset.client.transport import ServiceError

__all__ = ["Client", "ServiceError"]
