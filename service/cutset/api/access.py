"""The model of /v1/access."""

from typing import Literal

from pydantic import BaseModel, Field


class Rights(BaseModel):
    access: Literal["read-only", "read-write"] = Field(description="What the request's token allows.")
