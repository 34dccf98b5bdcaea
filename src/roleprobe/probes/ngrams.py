"""What the wording of a question and its answer says of an error, beyond the model's outputs."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import Lasso, Ridge

from roleprobe.probes.rows import Rows
from roleprobe.probes.stacking import Scored
from roleprobe.probes.tuning import noise_share
from roleprobe.questions.question import Question

# Of a longer text only the end counts, where a passage's question stands.
MOST_CHARACTERS = 1000
PENALTY = 3.0
MOST_WORDS, LEAST_SHARE = 300, 0.02
# A word counts where its effect exceeds this many standard errors.
LEAST_EFFECT = 1.5


class Text(NamedTuple):
    features: sparse.csr_array
    weights: Callable[[sparse.csr_array, np.ndarray], np.ndarray]

    def by_fold(self, rows: Rows, outputs: Sequence[np.ndarray]) -> list[Scored]:
        """Regressions on what a line through the outputs leaves of the labels."""
        known = np.column_stack([*outputs, np.ones(len(rows))])

        # Two folds' inner fits share the one that leaves out both.
        @cache
        def without(folds: frozenset[int]) -> np.ndarray:
            training = ~np.isin(rows.folds, list(folds))
            labels = rows.labels[training]
            unexplained = labels - known[training] @ np.linalg.lstsq(known[training], labels)[0]
            return self.features @ self.weights(self.features[training], unexplained)

        return [_nested(rows, fold, without) for fold in range(rows.folds.max() + 1)]


def text_features(answered: Iterable[tuple[Question, str]]) -> dict[str, Text]:
    """By their names in RIVALS, with a row for each question and its answer.

    Many weak cues need a ridge regression, which would drown the one word that marks a hard kind
    of question. A lasso finds that.
    """
    texts = [
        ("\n".join([question.text, *question.choices]), _spelt_out(question, answer))
        for question, answer in answered
    ]
    columns = [[text[-MOST_CHARACTERS:] for text in own] for own in zip(*texts, strict=True)]
    found = {}
    for name, count, fit in (("ngrams", _character_grams, _ridge), ("words", _words, _lasso)):
        if (features := sparse.csr_array(sparse.hstack([*map(count, columns)]))).nnz:
            found[name] = Text(features, fit)
    return found


def _nested(rows: Rows, fold: int, without: Callable[[frozenset[int]], np.ndarray]) -> Scored:
    """Each row's score is from a fit that saw neither its own fold nor this one."""
    scores, held_out = without(frozenset([fold])).copy(), []
    for inner in np.setdiff1d(rows.folds, fold):
        found = without(frozenset([fold, inner]))
        scores[rows.folds == inner] = found[rows.folds == inner]
        held_out.append(found[rows.folds == fold])
    return Scored(scores, noise_share(np.array(held_out))).centred(rows, fold)


def _spelt_out(question: Question, answer: str) -> str:
    options = dict(zip(question.letters, question.choices, strict=True))
    return f"{answer}) {options[answer]}" if answer in options else answer


def _character_grams(texts: Sequence[str]) -> sparse.csr_array:
    """TF-IDF of 2 to 5 characters within words. Each distinct word is taken apart only once."""
    words = CountVectorizer(token_pattern=r"\S+")
    grams = CountVectorizer(analyzer="char_wb", ngram_range=(2, 5))
    # The last text keeps the vocabulary from being empty.
    by_word = words.fit_transform([*texts, "-"])[:-1]
    counts = by_word @ grams.fit_transform(words.get_feature_names_out())
    weighted = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    return weighted[:, counts.getnnz(0) > 1]


def _words(texts: Sequence[str]) -> sparse.csr_array:
    """Whether each common word or sign occurs, scaled to a variance of 1."""
    words = CountVectorizer(token_pattern=r"\w+|\S", binary=True, max_features=MOST_WORDS)
    occurs = sparse.csr_array(words.fit_transform([*texts, "-"])[:-1])
    shares = occurs.mean(0)
    common = (shares >= LEAST_SHARE) & (shares <= 1 - LEAST_SHARE)
    return occurs[:, common] / np.sqrt(shares[common] * (1 - shares[common]))


def _ridge(features: sparse.csr_array, target: np.ndarray) -> np.ndarray:
    return Ridge(PENALTY, solver="sparse_cg", tol=1e-2).fit(features, target).coef_


def _lasso(features: sparse.csr_array, target: np.ndarray) -> np.ndarray:
    error = max(target.std(), 1e-3) / np.sqrt(len(target))
    return Lasso(LEAST_EFFECT * error, tol=1e-3).fit(features, target).coef_
