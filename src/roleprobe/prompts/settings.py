"""The config keys of prompts and roles."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_serializer,
    model_validator,
)

from roleprobe.errors import UserError
from roleprobe.settings import Name, Settings

RoleKind = Literal["generator", "verifier", "self_verifier", "forced_answer"]
RoleReadout = Literal[
    "before_answer", "answer_token", "answer_mean", "reasoning_end", "candidate", "question"
]
SAMPLING_KEYS = ("temperature", "top_p", "top_k", "samples", "seed")


def _quoted(words: object) -> object:
    if isinstance(words, list) and any(isinstance(word, bool) for word in words):
        raise ValueError('YAML reads a bare Yes or True as a flag. Quote them: ["Yes", "No"]')
    return words


Words = Annotated[tuple[str, str], BeforeValidator(_quoted)]


class RolePrompt(Settings):
    template: str | None = Field(
        default=None, description="The user's turn, as a Jinja template. Unset: the built-in one."
    )
    prefill: str | None = Field(
        default=None,
        description="Starts the model's turn. Unset: `Answer:` for open answers, else chosen on "
        'the first 16 questions. `""` forbids that.',
    )
    words: Words = Field(
        default=("Yes", "No"), description="A judging role's verdicts: correct, then wrong."
    )
    reasoning_tokens: NonNegativeInt = Field(
        default=0,
        description="The budget for a chain of thought before the answer. 0 turns it off.",
    )
    cue: str = Field(
        default="Final answer:", description="Follows the reasoning, to ask for the answer."
    )
    answer_tokens: PositiveInt = Field(
        default=32,
        description="The budget for an open answer. A reply that opens with no letter gets at "
        "least 256.",
    )
    forced_choice: bool = Field(
        default=False,
        description="The generator's answer is its likeliest valid letter, even where it would "
        "write something else. No prefill is then chosen for it.",
    )
    temperature: float = Field(
        default=0.0,
        ge=0,
        allow_inf_nan=False,
        description="Above 0, replies are sampled. 0 is greedy.",
    )
    top_p: float = Field(
        default=1.0,
        gt=0,
        le=1,
        description="Sample among the likeliest tokens with this much probability.",
    )
    top_k: NonNegativeInt = Field(
        default=0, description="Sample among this many likeliest tokens. 0 keeps all."
    )
    samples: PositiveInt = Field(
        default=1, description="The generator's replies to a question. The first is its answer."
    )
    seed: NonNegativeInt = Field(default=0, description="Another seed draws other replies.")


class Rewording(Settings):
    """The verifier's prompt in other words. It reasons if the verifier does."""

    template: str | None = Field(
        default=None, description="The user's turn. Unset: the built-in rewording."
    )
    prefill: str | None = Field(default=None, description="Unset: the verifier's.")
    words: Words | None = Field(default=None, description="Unset: the verifier's.")


class Prompts(Settings):
    system: str | None = Field(default=None, description="The system message of every role.")
    generator: RolePrompt = RolePrompt()
    verifier: RolePrompt = RolePrompt()
    reworded_verifier: Rewording = Rewording()


class Role(RolePrompt):
    name: Name = Field(description="The role's name in files and tables.")
    like: RoleKind = Field(description="Whose rows and labels it takes.")
    readout: RoleReadout | None = Field(
        default=None,
        exclude_if=lambda readout: readout is None,
        description="Where this role is read: a study's `readout`, `candidate` (the last token of "
        "the answer shown or given) or `question`. Unset: the study's.",
    )
    examples: str | None = Field(
        default=None,
        exclude_if=lambda examples: examples is None,
        description="Text in front of every question. Unset: the dataset's few-shot examples.",
    )

    @model_validator(mode="before")
    @classmethod
    def _forced_at_its_answer(cls, keys: object) -> object:
        """Before the answer, the gold answer's row and the distractor's are the same."""
        if isinstance(keys, dict) and keys.get("like") == "forced_answer":
            return keys | {"readout": keys.get("readout") or "candidate"}
        return keys

    @model_validator(mode="after")
    def _forced_at_once(self) -> Self:
        if self.like == "forced_answer" and self.reasoning_tokens:
            raise ValueError(
                "an answer cannot be forced after reasoning. Remove `reasoning_tokens`"
            )
        return self

    @model_serializer(mode="wrap")
    def _sampling_only_if_set(self, dump: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        """So that a greedy study's records and monitors are what earlier releases wrote."""
        usual = {key: RolePrompt.model_fields[key].default for key in SAMPLING_KEYS}
        return {k: v for k, v in dump(self).items() if k not in usual or v != usual[k]}

    @property
    def judges(self) -> bool:
        """Its prompt shows a candidate. The other roles get the question alone."""
        return self.like in ("verifier", "self_verifier")

    @property
    def planted(self) -> bool:
        """Its rows are the gold answer and a distractor, rather than the model's own answer."""
        return self.like in ("verifier", "forced_answer")


def _check_samples(role: Role) -> None:
    """Not a validator: a variant may set `samples`, and leave `temperature` to the config."""
    faults = {
        "only the generator takes them": role.name != "generator",
        "greedy replies are all the same. Set `temperature` above 0": not role.temperature,
        "a forced choice is not sampled. Remove `forced_choice`": role.forced_choice,
    }
    if role.samples > 1 and (fault := next(filter(faults.get, faults), None)):
        raise UserError(f"The prompt of {role.name} has `samples: {role.samples}`, but {fault}.")


class RoleSet(Settings):
    """All roles of a study."""

    system: str | None
    roles: tuple[Role, ...]
    left_out: tuple[tuple[str, str], ...] = ()
    """The ladder's roles that are not among them, each with the reason."""

    @field_validator("roles", mode="before")
    @classmethod
    def _as_earlier_releases_ran(cls, roles: object) -> object:
        """Their records and monitors lack the key, and their answers were forced choices."""
        if not isinstance(roles, list | tuple):
            return roles
        return [{"forced_choice": True} | r if isinstance(r, dict) else r for r in roles]

    @classmethod
    def of(
        cls,
        prompts: Prompts,
        extra: tuple[Role, ...] = (),
        ladder: bool = False,
        readout: str = "before_answer",
    ) -> "RoleSet":
        # The ladder is made of these classes.
        from roleprobe.prompts.ladder import ladder_roles

        built_in: dict[RoleKind, RolePrompt] = {
            "generator": prompts.generator,
            "verifier": prompts.verifier,
            "self_verifier": prompts.verifier,
        }
        roles = [Role(name=kind, like=kind, **dict(prompt)) for kind, prompt in built_in.items()]
        for role in (*roles, *extra):
            _check_samples(role)
        added, left_out = ladder_roles(prompts, [role.name for role in extra], ladder, readout)
        return cls(
            system=prompts.system, roles=(*roles, *extra, *added), left_out=tuple(left_out.items())
        )

    @property
    def names(self) -> list[str]:
        return [role.name for role in self.roles]

    def with_prefills(self, prefills: Mapping[str, str]) -> "RoleSet":
        """`prefills` are by role."""
        roles = tuple(
            role.model_copy(update={"prefill": prefills.get(role.name, role.prefill)})
            for role in self.roles
        )
        return self.model_copy(update={"roles": roles})
