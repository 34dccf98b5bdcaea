"""The base of every stage's config section."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from roleprobe.errors import UserError

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.-]*"
Name = Annotated[str, StringConstraints(pattern=f"^{NAME_PATTERN}$", max_length=80)]


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True
    )


S = TypeVar("S", bound=BaseModel)


def validated(kind: type[S], value: Any, argument: str = "") -> S:
    """What a caller in Python gave as `argument`. None stands for the defaults."""
    try:
        return kind.model_validate({} if value is None else value)
    except ValidationError as error:
        problem = error.errors()[0]
        fault, place = problem["msg"], problem["loc"]
        if problem["type"] == "extra_forbidden":
            known = f". The keys are {', '.join(kind.model_fields)}" if len(place) == 1 else ""
            fault = f"no such key{known}"
        else:
            # A value that fits no member of a union is reported under the first member's type.
            place = tuple(part for part in place if str(part).replace("_", "").isalnum())
        key = ".".join(filter(None, [argument, *map(str, place)]))
        raise UserError(f"`{key}` is not valid: {fault}. See docs/config.md.") from None
