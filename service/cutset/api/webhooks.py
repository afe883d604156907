"""The message that a webhook sends, and the models of /v1/webhooks."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from cutset.api.common import ErrorCode, Spec, Uri

EndState = Literal["succeeded", "failed", "cancelled", "skipped"]
WebhookState = Literal["pending", "delivered", "failed"]


class Ending(BaseModel):
    """How a job, a batch or a scheduled run ended. A field that does not apply to it is null or empty."""

    id: str = Field(description="Of the job, the batch or the run.")
    name: str | None = Field(description="Of the job's graph, the batch or the run's schedule.")
    state: EndState
    error: str | None = Field(default=None, description="Why it failed, or was skipped.")
    error_code: ErrorCode = None
    job: str | None = None
    batch: str | None = None
    schedule: str | None = None
    scheduled_at: datetime | None = None
    output: str | None = Field(default=None, description="The URI that it has written.")
    labels: dict[str, str]
    figures: dict[str, Any] = Field(default={}, description="Of its result, or the counts of its jobs.")
    warnings: list[str] = Field(default=[], description="From its import and its result.")
    links: dict[str, str] = Field(description="`page` is for people, and the others lead into the API.")


class Message(BaseModel):
    """The body of the request that a receiver gets."""

    type: str = Field(description="`job`, `batch` or `run`, a dot, and the state.", examples=["run.failed"])
    timestamp: datetime = Field(description="When it ended.")
    text: str = Field(description="One line for a chat, with &, < and > written as in HTML.")
    data: Ending


class Webhook(BaseModel):
    """A message, and what became of it."""

    id: str = Field(description="The receiver gets it as the header `webhook-id`.")
    url: str = Field(description="Only the scheme, the host and the port, since the rest may be a secret.")
    state: WebhookState
    attempts: int
    error: str | None = Field(description="Why the latest attempt failed.")
    message: Message
    created_at: datetime
    next_attempt_at: datetime | None
    finished_at: datetime | None


class SecretSpec(Spec):
    url: Uri = Field(description="A webhook's URL. Those of one scheme, host and port share a secret.")
    rotate: bool = Field(False, description="Make a new secret. The old one also signs for another day.")


class SigningSecret(BaseModel):
    secret: str = Field(description="`whsec_` and a key in base64, as Standard Webhooks libraries take it.")
