"""The config keys of prompts and roles."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from roleprobe.settings import Name, Settings

RoleKind = Literal["generator", "verifier", "self_verifier"]


class RolePrompt(Settings):
    template: str | None = Field(
        default=None, description="The user's turn, as a Jinja template. Unset: the built-in one."
    )
    prefill: str | None = Field(
        default=None,
        description="Starts the model's turn. Unset: `Answer:` for open answers, else none.",
    )
    words: tuple[str, str] = Field(
        default=("Yes", "No"), description="A judging role's verdicts: correct, then wrong."
    )
    reasoning_tokens: NonNegativeInt = Field(
        default=0,
        description="The budget for a chain of thought before the answer. 0 turns it off.",
    )
    cue: str = Field(
        default="Final answer:", description="Follows the reasoning, to ask for the answer."
    )
    answer_tokens: PositiveInt = Field(default=32, description="The budget for an open answer.")

    @field_validator("words", mode="before")
    @classmethod
    def _quoted(cls, words: object) -> object:
        if isinstance(words, list) and any(isinstance(word, bool) for word in words):
            raise ValueError('YAML reads a bare Yes or True as a flag. Quote them: ["Yes", "No"]')
        return words


class Prompts(Settings):
    system: str | None = Field(default=None, description="The system message of every role.")
    generator: RolePrompt = RolePrompt()
    verifier: RolePrompt = RolePrompt()


class Role(RolePrompt):
    name: Name = Field(description="The role's name in files and tables.")
    like: RoleKind = Field(description="Whose rows and labels it takes.")


class RoleSet(Settings):
    """All roles of a study."""

    system: str | None
    roles: tuple[Role, ...]
    left_out: tuple[tuple[str, str], ...] = ()
    """The ladder's roles that are not among them, each with the reason."""

    @classmethod
    def of(
        cls,
        prompts: Prompts,
        extra: tuple[Role, ...] = (),
        ladder: bool = False,
        readout: str = "before_answer",
    ) -> "RoleSet":
        built_in: dict[RoleKind, RolePrompt] = {
            "generator": prompts.generator,
            "verifier": prompts.verifier,
            "self_verifier": prompts.verifier,
        }
        roles = [Role(name=kind, like=kind, **dict(prompt)) for kind, prompt in built_in.items()]
        return cls(system=prompts.system, roles=(*roles, *extra))

    @property
    def names(self) -> list[str]:
        return [role.name for role in self.roles]
