"""The model of /readyz."""

from pydantic import BaseModel, Field


class Readiness(BaseModel):
    ready: bool
    version: str
    workers: int
    checks: dict[str, str] = Field(description="`ok`, or what is wrong with each part.")
    refused_workers: dict[str, str] = Field(description="Workers that get no work, and why.")
