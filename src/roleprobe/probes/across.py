"""Probes trained on one dataset and applied to another."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from roleprobe.activations.reading import REQUIRED_ROLES
from roleprobe.files.parquet import write_parquet
from roleprobe.grading.matching.rough import normalised_words
from roleprobe.probes.basis import fit_basis
from roleprobe.probes.probe import Probe
from roleprobe.probes.rows import Rows, read_roles
from roleprobe.probes.settings import Probing
from roleprobe.probes.states import read_layer
from roleprobe.probes.tuning import Learner
from roleprobe.questions.store import read_items


def fit_across(
    questions: list[Path],
    rows: list[Path],
    activations: list[Path],
    layers: list[int],
    settings: Probing,
    out: Path,
) -> None:
    """Each list of paths names the training dataset, then the test dataset."""
    source, target = map(read_roles, rows)
    shared = shared_questions(*questions)
    columns, notes = [], {}
    for role in REQUIRED_ROLES:
        used = ~np.isin(source[role].column("question_id"), list(shared))
        notes[role] = {"training_rows": int(used.sum()), "shared_rows": int((~used).sum())}
        if np.bincount(source[role].labels[used], minlength=2).min() < settings.folds:
            continue
        layer, probe = _best_probe(role, source[role], used, activations[0], layers, settings)
        tested = {name: target[name] for name in REQUIRED_ROLES}
        for test, vectors in read_layer(activations[1], tested, layer).items():
            columns += [(role, test, layer, probe.score(vectors))]
    names = ["train_role", "test_role", "layer", "scores"]
    write_parquet(pa.table({n: [c[i] for c in columns] for i, n in enumerate(names)}), out, notes)


def shared_questions(source: Path, target: Path) -> set[str]:
    """Ids in `source` whose wording `target` has too, whatever the options."""
    seen = {tuple(normalised_words(item.question.text)) for item in read_items(target)}
    own = (item.question for item in read_items(source))
    return {question.id for question in own if tuple(normalised_words(question.text)) in seen}


def _best_probe(
    role: str, rows: Rows, used: np.ndarray, folder: Path, layers: list[int], settings: Probing
) -> tuple[int, Probe]:
    """At the layer that cross-validation on the training dataset chooses."""
    labels, folds = rows.labels[used], rows.folds[used]
    found = []
    for layer in layers:
        vectors = read_layer(folder, {role: rows}, layer)[role][used]
        basis = fit_basis(vectors, settings.pca)
        features = basis.features(vectors)
        tuned = Learner.of(settings).tune(features, labels, folds)
        merit = tuned.inner_auc(features, labels, folds)
        found.append((merit, layer, tuned.after(basis).probe))
    return max(found, key=lambda entry: entry[0])[1:]
