"""The tags that models put around their thinking."""

# gpt-oss's template stops here, and leaves the choice of a channel to the model.
OPEN_TURN, CHANNEL = "<|start|>assistant", "<|channel|>"
ANALYSIS_CHANNEL, FINAL_CHANNEL = f"{CHANNEL}analysis<|message|>", f"{CHANNEL}final<|message|>"
THINKING_TAGS = (
    ("<think>", "</think>"),
    ("[THINK]", "[/THINK]"),
    ("<seed:think>", "</seed:think>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    (ANALYSIS_CHANNEL, f"<|end|>{OPEN_TURN}{FINAL_CHANNEL}"),
    ("<|channel>thought", "<channel|>"),
)
"""Each opener with its closer, as chat templates spell them."""
WRITTEN_TAGS = (
    *((f"<{name}>", f"</{name}>") for name in ("thinking", "thought", "reasoning", "scratchpad")),
    # A call of a tool and its result are no answer either.
    *((f"<{name}>", f"</{name}>") for name in ("tool_call", "tool_response", "THINK", "THINKING")),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("Here is my thought process:", "Here is my response:"),
    (ANALYSIS_CHANNEL, FINAL_CHANNEL),
)
"""Others that replies hold. One of these in a chat template does not show that the model thinks."""
