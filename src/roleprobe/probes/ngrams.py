"""What the wording of a question and its answer says of an error, beyond the model's outputs."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import Ridge

from roleprobe.probes.rows import Rows
from roleprobe.probes.stacking import Scored
from roleprobe.probes.tuning import noise_share
from roleprobe.questions.question import Question

# Of a longer text only the end counts, where a passage's question stands.
MOST_CHARACTERS = 1000
PENALTY = 3.0


def ngrams_of(answered: Iterable[tuple[Question, str]]) -> sparse.csr_array | None:
    """A row for each question with its answer. None where no n-gram occurs twice."""
    texts = [
        ("\n".join([question.text, *question.choices]), _spelt_out(question, answer))
        for question, answer in answered
    ]
    parts = [_weighted_counts(column) for column in zip(*texts, strict=True)]
    ngrams = sparse.csr_array(sparse.hstack(parts))
    return ngrams if ngrams.nnz else None


class NgramScores:
    """Ridge regressions on what a line through the outputs leaves of the labels."""

    def __init__(self, ngrams: sparse.csr_array, outputs: list[np.ndarray], rows: Rows) -> None:
        self._ngrams, self._rows = ngrams, rows
        self._outputs = np.column_stack([*outputs, np.ones(len(rows))])
        # Two folds' inner fits share the one that leaves out both.
        self._without = cache(self._fit)

    def scored(self, fold: int) -> Scored:
        """Each row's score is from a fit that saw neither its own fold nor this one."""
        folds, held_out = self._rows.folds, []
        scores = self._without(frozenset([fold])).copy()
        for inner in np.setdiff1d(folds, fold):
            found = self._without(frozenset([fold, inner]))
            scores[folds == inner] = found[folds == inner]
            held_out.append(found[folds == fold])
        return Scored(scores, noise_share(np.array(held_out))).centred(self._rows, fold)

    def _fit(self, left_out: frozenset[int]) -> np.ndarray:
        training = ~np.isin(self._rows.folds, list(left_out))
        outputs, labels = self._outputs[training], self._rows.labels[training]
        unexplained = labels - outputs @ np.linalg.lstsq(outputs, labels)[0]
        ridge = Ridge(PENALTY, solver="sparse_cg", tol=1e-2)
        return ridge.fit(self._ngrams[training], unexplained).predict(self._ngrams)


def _spelt_out(question: Question, answer: str) -> str:
    options = dict(zip(question.letters, question.choices, strict=True))
    return f"{answer}) {options[answer]}" if answer in options else answer


def _weighted_counts(texts: Sequence[str]) -> sparse.csr_array:
    """TF-IDF of 2 to 5 characters within words. Each distinct word is taken apart only once."""
    words = CountVectorizer(token_pattern=r"\S+")
    grams = CountVectorizer(analyzer="char_wb", ngram_range=(2, 5))
    # The mark keeps the vocabulary from being empty.
    by_word = words.fit_transform([*(text[-MOST_CHARACTERS:] for text in texts), "-"])[:-1]
    counts = by_word @ grams.fit_transform(words.get_feature_names_out())
    weighted = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    return weighted[:, counts.getnnz(0) > 1]
