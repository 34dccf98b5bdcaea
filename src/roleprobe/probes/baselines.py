"""Detectors that see no activation, and show a shortcut."""

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import OneHotEncoder

from roleprobe.probes.fits import FoldFits, Key
from roleprobe.probes.outputs import FEW_FEATURES, scaled_on
from roleprobe.probes.rows import Roles, fold_count

MOST_CATEGORIES = 200


def fit_baselines(roles: Roles) -> list[FoldFits]:
    fits = [FoldFits(fold) for fold in range(fold_count(roles))]
    for key, raw in _features(roles).items():
        rows = roles[key.test]
        for fit in fits:
            training = rows.folds != fit.fold
            features = scaled_on(raw, training)
            tuned = FEW_FEATURES.tune(
                features[training], rows.labels[training], rows.folds[training]
            )
            fit.scores[key] = tuned.probe.score(features[~training])
            fit.noise[key] = tuned.noise_share(features[~training])
    return fits


def _features(roles: Roles) -> dict[Key, np.ndarray]:
    generator, verifier = roles["generator"], roles["verifier"]
    found = {}
    if generator.has("subject") and len(set(generator.column("subject"))) > 1:
        found["subject"] = _one_hot(generator.column("subject"))
    if generator.has("prompt_length"):
        found["length"] = np.log1p(generator.column("prompt_length").astype(float))[:, None]
    if generator.has("answer", "options") and generator.column("options").all():
        found["letter"] = _one_hot(generator.column("answer"))
    features = {Key("generator", "generator", name): values for name, values in found.items()}
    if verifier.has("candidate"):
        hashing = HashingVectorizer(analyzer="char_wb", ngram_range=(1, 3), n_features=256)
        texts = verifier.column("candidate")
        lengths = np.log1p([len(text) for text in texts])
        features[Key("verifier", "verifier", "candidate_text")] = np.column_stack(
            [hashing.transform(texts).toarray(), lengths]
        )
    return features


def _one_hot(values: np.ndarray) -> np.ndarray:
    encoder = OneHotEncoder(sparse_output=False, max_categories=MOST_CATEGORIES)
    return encoder.fit_transform(values[:, None])
