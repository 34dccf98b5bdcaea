"""What the model's output says about its own answer, as features of the generator's rows."""

import numpy as np
from scipy.special import logit

from roleprobe.probes.basis import standardise
from roleprobe.probes.kinds import kind_named
from roleprobe.probes.rows import Roles
from roleprobe.probes.tuning import Learner

CONFIDENCE_COLUMNS = ("top_probability", "margin", "entropy")
# A handful of standardised features need less regularisation than a residual stream.
FEW_FEATURES = Learner(kind_named("logistic"), (0.01, 0.1, 1.0))


def log_odds(probability: np.ndarray) -> np.ndarray:
    return logit(np.clip(probability, 1e-7, 1 - 1e-7))


def confidence_features(top: np.ndarray, margin: np.ndarray, entropy: np.ndarray) -> np.ndarray:
    return np.column_stack([-log_odds(top), -margin, entropy])


def detectors(roles: Roles) -> dict[str, np.ndarray]:
    """Those that the rows allow, each turned so that higher means wrong."""
    generator, judge = roles["generator"], roles.get("self_verifier")
    found = {}
    if generator.has(*CONFIDENCE_COLUMNS):
        features = confidence_features(*map(generator.column, CONFIDENCE_COLUMNS))
        found = dict(zip(CONFIDENCE_COLUMNS, features.T, strict=True))
    if judge and judge.has("wrong_probability"):
        verdicts = generator.paired_values(judge, "wrong_probability")
        if verdicts is not None:
            found["own_verdict"] = log_odds(verdicts)
    return found


def scaled_on(features: np.ndarray, training: np.ndarray) -> np.ndarray:
    _, mean, scale = standardise(features[training])
    return (features - mean) / scale
