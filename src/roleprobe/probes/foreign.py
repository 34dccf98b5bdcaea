"""Other programs' probes, as one vector and a bias: tensors, fitted models and files."""

from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, deserialize, safe_open

from roleprobe.errors import UserError
from roleprobe.files.damage import reading
from roleprobe.files.tensors import read_tensors

UNITS_AT_ONCE = 512
# A model is tried on random states of these sizes, since it may be linear only near its data.
TRIAL_SIZES = (0.1, 1.0, 1000.0)
FLOAT_TYPES = {"F16": "<f2", "F32": "<f4", "F64": "<f8"}
CURE = "Write it again, with `numpy.save` or `roleprobe.Probe(weights, layer).save`."


def as_array(values: Any) -> np.ndarray:
    if hasattr(values, "detach"):
        values = values.detach().cpu().double()
    try:
        return np.asarray(values, float)
    except (TypeError, ValueError):
        raise UserError(
            f"A probe cannot use this {type(values).__name__}. Give an array or a tensor. Its "
            "weights may also be a fitted linear model of scikit-learn, or a file for `Probe.open`."
        ) from None


def linear_map(weights: Any, bias: Any) -> tuple[np.ndarray, float]:
    steps = weights if isinstance(weights, list | tuple) and len(weights) else [weights]
    weights, own_bias = _folded(steps) if hasattr(steps[-1], "fit") else (as_array(weights), 0.0)
    bias = as_array(bias) + own_bias
    if not weights.size or weights.size not in weights.shape or bias.size != 1:
        raise UserError(
            f"A probe is one vector and one bias, and these have the shapes {weights.shape} and "
            f"{bias.shape}. Take one layer's. Of two classes' weights, take wrong less right."
        )
    if not (np.isfinite(weights).all() and np.isfinite(bias).all()):
        raise UserError("The probe's weights or bias hold NaN or infinity. Fit it again.")
    return weights.flatten(), bias.item()


def read_probe_file(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """Its tensors, named as `Probe.tensors` names them, and its notes."""
    if path.suffix not in (".npy", ".safetensors"):
        raise UserError(f"{path} is no .safetensors or .npy file, and a pickle is unsafe. {CURE}")
    if not path.is_file():
        raise UserError(f"The probe {path} does not exist. Correct its path.")
    with reading(path, SafetensorError, EOFError, cure=CURE):
        if path.suffix == ".npy":
            with path.open("rb") as file:
                return {"weight0": np.lib.format.read_array(file), "bias0": 0.0}, {}
        with safe_open(path, "numpy") as file:
            names, is_ours = file.keys(), "roleprobe" in (file.metadata() or {})
        if is_ours and "weight0" in names:
            tensors, notes = read_tensors(path)
            return tensors, notes or {}
        biases = [name for name in names if name.endswith(("bias", "intercept", "intercept_"))]
        weights = [name for name in names if name not in biases]
        if len(weights) != 1 or len(biases) > 1:
            raise UserError(
                f"{path} holds {len(names)} tensors, such as {names[:4]}. A probe's file has one "
                f"of weights, and may have a `bias`. {CURE}"
            )
        found = {name: _decoded(**entry) for name, entry in deserialize(path.read_bytes())}
    return {"weight0": found[weights[0]], "bias0": found[biases[0]] if biases else 0.0}, {}


def _decoded(shape: list[int], dtype: str, data: bytes) -> np.ndarray:
    """NumPy has no bfloat16, which is the upper half of a float32."""
    if dtype == "BF16":
        return (np.frombuffer(data, "<u2").astype("<u4") << 16).view("<f4").reshape(shape)
    if dtype not in FLOAT_TYPES:
        raise ValueError(f"it holds {dtype}, not floats")
    return np.frombuffer(data, FLOAT_TYPES[dtype]).reshape(shape)


def _folded(steps: Any) -> tuple[np.ndarray, float]:
    """Read off the model's own scores of the unit vectors, so that no step is overlooked."""
    *transforms, last = (step for step in steps if step is not None)
    widths = [step.n_features_in_ for step in steps if hasattr(step, "n_features_in_")]
    if not widths or not hasattr(last, "predict"):
        raise UserError(
            f"This {type(last).__name__} is no fitted model of scikit-learn. Fit it first. Of "
            "another library's probe, give the scaler and the classifier, as a list."
        )

    def score(states: np.ndarray) -> np.ndarray:
        for step in transforms:
            states = step.transform(states)
        return np.asarray(getattr(last, "decision_function", last.predict)(states), float)

    width, random = widths[0], np.random.default_rng(0)
    if hasattr(last, "decision_function") or not hasattr(last, "classes_"):
        at_zero = score(np.zeros((1, width)))
        if at_zero.size != 1:
            raise UserError("This model has several outputs. Fit it on 1 for wrong, 0 for right.")
        starts, bias = range(0, width, UNITS_AT_ONCE), at_zero.item()
        units = (np.eye(min(UNITS_AT_ONCE, width - k), width, k) for k in starts)
        weights = np.concatenate([score(block).ravel() for block in units]) - bias
        trials = np.concatenate([size * random.normal(size=(8, width)) for size in TRIAL_SIZES])
        misses = np.abs(score(trials).ravel() - trials @ weights - bias)
        if weights.any() and (misses <= 1e-3 * (np.abs(trials) @ np.abs(weights))).all():
            return weights, bias
    raise UserError(
        f"This {type(last).__name__} is constant, or not linear in the states. Use a linear model, "
        "alone or after a scaler and PCA."
    )
