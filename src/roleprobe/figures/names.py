"""The figures that `draw_figures` gives. The workflow needs their names without matplotlib."""

FIGURES = ("sides", "ladder", "main", "transfer_matrix", "layersweep", "cosine", "controls")
