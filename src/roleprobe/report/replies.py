"""What the report says of how the replies were written, and of those that were cut off."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd


def mostly_cut_off(measures: pd.Series) -> str:
    """Goes before the verdict, which then speaks only for the shortest replies."""
    questions, text = measures["questions"], ""
    if (cut_off := measures.get("generator_cut_off", 0)) > questions / 2:
        text += (
            f"Most replies ({cut_off:,.0f} of {questions:,.0f}) were cut off at their budget, so "
            "this holds only for the rest, whose questions are probably the easier ones. "
        )
    # It has two rows a question.
    if measures.get("verifier_cut_off", 0) > questions:
        text += "As verifier, the model mostly had to judge before its reasoning had ended. "
    return text


def cut_off_judgements(measures: pd.Series) -> str:
    count = measures.get("verifier_cut_off", 0)
    return f"As verifier, its reasoning reached the budget {count:,.0f} times." if count else ""


def server_sentence(servers: Sequence[Mapping[str, Any]]) -> str:
    """Without the served name, which is often a local path."""
    if not servers:
        return ""
    same, tokens = (sum(server[key] for server in servers) for key in ("same", "tokens"))
    shortfall = max(server["shortfall"] for server in servers)
    as_text = not all(server["token_ids"] for server in servers)
    return (
        "An inference server wrote the reasoning and any open answers"
        f"{', as text that was tokenised again' * as_text}, and they were read by teacher forcing. "
        f"Of {tokens:,} tokens that it wrote greedily in a trial, {same:,} were this model's "
        f"likeliest (mean shortfall {'at most ' * (len(servers) > 1)}{shortfall:.3f} nats)."
    )


def sampling_sentences(roles: Sequence[Mapping[str, Any]]) -> str:
    sentences = []
    for role in roles[:2]:
        if temperature := role.get("temperature"):
            limits = [f", top-{key} {role[f'top_{key}']}" for key in "pk" if f"top_{key}" in role]
            first = f"; the first of {role.get('samples')} samples was its answer"
            sentences.append(
                f"As {role['name']} it was sampled at temperature {temperature:g}{''.join(limits)} "
                f"(seed {role.get('seed', 0)}){first * ('samples' in role)}."
            )
    return " ".join(sentences)
