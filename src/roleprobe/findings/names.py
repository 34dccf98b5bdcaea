"""The tables that `merge` gives. The workflow needs their names without pandas."""

MERGED_TABLES = (
    *("headline", "layer_sweep", "transfer_matrix", "cosine", "subjects", "diagnostics"),
    *("verdict", "controls", "learning_curve", "chosen_layers", "warnings"),
    *("ladder", "shortcuts", "paper"),
)
