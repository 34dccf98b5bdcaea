"""A study's tables. The workflow needs their names without pandas."""

# Each is given by the function of its name in that module, from the `Evidence`.
FROM_SCORES = {
    "verdict": "verdict",
    "sides": "sides",
    "ladder": "ladder",
    "shortcuts": "shortcuts",
    "detectors": "detectors",
    "controls": "controls",
    "learning_curve": "controls",
    "headline": "headline",
    "layer_sweep": "headline",
    "transfer_matrix": "headline",
    "paper": "paper",
    "subjects": "subjects",
    "chosen_layers": "strengths",
}
MERGED_TABLES = (*FROM_SCORES, "cosine", "diagnostics", "warnings")
