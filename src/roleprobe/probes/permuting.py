"""Labels that have lost their link to the rows, and kept their pattern within questions."""

import numpy as np


def permute_labels(
    labels: np.ndarray,
    units: np.ndarray,
    blocks: np.ndarray,
    count: int,
    random: np.random.Generator,
) -> np.ndarray:
    """Rows by permutations.

    Questions of one block and size swap their labels whole, and each question's rows swap among
    themselves. So a verifier's question keeps one right and one wrong candidate.
    """
    permuted = np.empty((len(labels), count), labels.dtype)
    sizes = np.bincount(units)[units]
    by_question = np.argsort(units, kind="stable")
    for block, size in sorted(set(zip(blocks.tolist(), sizes.tolist(), strict=True))):
        members = by_question[((blocks == block) & (sizes == size))[by_question]]
        questions = labels[members].reshape(-1, size)
        order = np.tile(np.arange(len(questions), dtype=np.int32), (count, 1))
        swapped = random.permuted(questions[random.permuted(order, axis=1)], axis=2)
        permuted[members] = swapped.reshape(count, -1).T
    return permuted
