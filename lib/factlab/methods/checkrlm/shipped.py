"""The trained checker that comes with the kit. Settings name it "shipped", so that they hold no path of one machine."""

from typing import Annotated, Any

from pydantic import BeforeValidator, SerializerFunctionWrapHandler, WrapSerializer

from factlab.core.paths import bundled
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Model

SHIPPED = Checkpoint(path="HuggingFaceTB/SmolLM2-135M-Instruct", adapters=(str(bundled() / "data/models/checker"),))


def _read(given: Any) -> Any:
    return SHIPPED if given == "shipped" else given


def _write(model: Any, plainly: SerializerFunctionWrapHandler) -> Any:
    return "shipped" if model == SHIPPED else plainly(model)


ModelOrShipped = Annotated[Model, BeforeValidator(_read), WrapSerializer(_write)]
