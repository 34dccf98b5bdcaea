"""Whether a server runs the model that is read, judged by the greedy tokens of its trial."""

import math
import re
from collections.abc import Sequence
from typing import Any

from roleprobe.engine.reply_progress import Decode
from roleprobe.engine.requests import Read, Task
from roleprobe.engine.writing.served import Opening

# A token's shortfall is the log of our likeliest token's probability over its own. These are in
# nats. docs/reasoning.md has the measurements behind them.
MOST_MEAN_SHORTFALL = 0.08
# Text that is tokenised again may split a word as no model would. One such token is forgiven.
MOST_OF_ONE_TOKEN = 5.0


def agreement(trial: Sequence[Opening]) -> Task[dict[str, Any]]:
    """What `extraction.json` holds of a sitting."""
    readings = yield [
        Read((*opening.prompt, *opening.tokens[:n]), scored=(token,))
        for opening in trial
        for n, token in enumerate(opening.tokens)
    ]
    odds = [reading.next_token for reading in readings]
    ratios = [o.probabilities[0] / o.top_probabilities[0] for o in odds]
    shortfalls = [-math.log(max(ratio, math.exp(-MOST_OF_ONE_TOKEN))) for ratio in ratios]
    return {
        "model": trial[0].model,
        "token_ids": all(opening.has_ids for opening in trial),
        "tokens": len(odds),
        "same": shortfalls.count(0),
        "shortfall": sum(shortfalls) / max(len(odds), 1),
    }


def objection(found: dict[str, Any], trial: Sequence[Opening], decode: Decode) -> str | None:
    if (found["shortfall"] - MOST_MEAN_SHORTFALL) * found["tokens"] <= MOST_OF_ONE_TOKEN:
        return None
    misspelt = sum(_letters(o.text) not in _letters(decode(o.tokens)) for o in trial)
    cause = "other weights, or weights that are quantised too far"
    if misspelt > len(trial) / 2:
        cause = "another tokenizer, since its text is not what its token ids spell here"
    elif not found["token_ids"]:
        cause = f"another tokenizer, {cause}"
    return (
        f"Of {found['tokens']} tokens that it wrote greedily, {found['same']} are this model's "
        f"likeliest, and they fall {found['shortfall']:.2f} nats a token short of those "
        f"({MOST_MEAN_SHORTFALL} are allowed). It has {cause}."
    )


def _letters(text: str) -> str:
    """Servers differ in the spaces and broken characters that they show."""
    return re.sub("[^A-Za-z0-9]", "", text)
