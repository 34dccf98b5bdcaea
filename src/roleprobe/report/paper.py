"""The paper's own figures. They are shown beside a run, always labelled as the paper's."""

TITLE = (
    "Is Error-Awareness Role-Bound? Verifier-Trained Wrongness Probes Barely Transfer to a "
    "Model's Own Generation Errors"
)
SETTING = "Llama-3.1-8B-Instruct on 2,500 MMLU questions"
# Its best transfer's margin over chance, as a part of its ceiling's.
SHARE = "42%"
NUMBERS = {
    "within_verifier": "0.823 (0.812 to 0.834)",
    "within_generator": "0.746 (0.726 to 0.765)",
    "transfer_best": "0.603 (0.580 to 0.624)",
    "transfer_matched": "0.542",
    "reverse": "0.430 (0.414 to 0.446)",
    "chance_within": "0.492",
    "chance_transfer": "0.494",
    "gap": "0.143",
    "cosine": "-0.019 to 0.016",
    "generator_error_rate": "0.408",
    "verifier_accuracy": "0.710",
}
