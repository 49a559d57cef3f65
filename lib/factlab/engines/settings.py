"""Where a model runs: in this process, or on a server."""

from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Discriminator, Field, NonNegativeInt, PositiveFloat, PositiveInt, Tag, field_validator

from factlab.core.settings import Settings
from factlab.engines.base import Engine
from factlab.engines.models import Checkpoint


class Server(Settings):
    url: str  # such as http://localhost:8000/v1
    model: str
    dialect: Literal["plain", "openai", "vllm"] = "plain"  # what it offers beyond plain chat completions
    key_variable: str | None = Field(
        default=None, pattern=r"^[A-Z][A-Z0-9_]*$"
    )  # the environment variable with the API key
    tokenizer: str | None = None  # for continuing a reply on vLLM; by default, that of `model`
    concurrency: PositiveInt = 16
    timeout: PositiveFloat = 120  # seconds for each attempt
    retries: NonNegativeInt = 2

    @field_validator("url")
    @classmethod
    def _holds_no_key(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("the url must begin with http:// or https://")
        if parts.username or parts.password or parts.query:
            raise ValueError("settings are saved with a run, so the url may hold no login or query; use key_variable")
        return url

    @property
    def identity(self) -> list[str | None]:
        return [self.url, self.model, self.dialect, self.tokenizer]

    @property
    def name(self) -> str:
        return self.model.rpartition("/")[2]

    def engine(self) -> Engine:
        from factlab.engines.server import ServerEngine

        return ServerEngine(self)


def _place(value: Any) -> str:
    on_server = isinstance(value, Server) or (isinstance(value, dict) and value.keys() & {"url", "model"})
    return "server" if on_server else "local"


Model = Annotated[Annotated[Checkpoint, Tag("local")] | Annotated[Server, Tag("server")], Discriminator(_place)]
