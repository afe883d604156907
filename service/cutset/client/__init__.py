"""A Python client for the service."""

from cutset.client.client import Client
from cutset.client.inputs import RemoteResult
from cutset.client.transport import JobFailed, ServiceError

__all__ = ["Client", "JobFailed", "RemoteResult", "ServiceError"]
