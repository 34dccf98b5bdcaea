"""Both monitors on open questions, beside all that the model's output tells without a probe.

It runs only the roles that these need, which takes half a study's time.
"""

from argparse import Namespace
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut

from benchmarks.calibration import fit_layer
from roleprobe import load_questions
from roleprobe.activations.formats import ANSWERS
from roleprobe.activations.reading import ordered_rows
from roleprobe.activations.record import make_record
from roleprobe.engine.opening import opened
from roleprobe.extraction.progress import with_progress
from roleprobe.extraction.question_runner import QuestionRunner
from roleprobe.models.describe import chosen_layers
from roleprobe.models.settings import Model
from roleprobe.monitor.export import export_answer_monitor, export_monitor
from roleprobe.monitor.fitting import fit_monitors
from roleprobe.monitor.format import write_monitor
from roleprobe.monitor.settings import Monitoring
from roleprobe.probes.folds import assign_folds
from roleprobe.probes.outputs import FEW_FEATURES, detectors, scaled_on
from roleprobe.probes.settings import Probing
from roleprobe.probes.states import States
from roleprobe.prompts.settings import Prompts, RoleSet
from roleprobe.questions.selection import items_of
from roleprobe.statistics.resampling import auc_draws, interval, resample_counts, tally
from roleprobe.statistics.settings import Bootstrap

LADDER = ("own_answer", "forced_answer")
ROLES = ("generator", "self_verifier", *LADDER)
PROBING = Probing()


def main(args: Namespace) -> None:
    items = items_of(load_questions(args.source, questions=args.questions))
    answers, vectors, record = extracted(args, items)
    statuses = answers["generator"]["status"].to_pandas().value_counts().to_dict()
    ordered = {role: ordered_rows(role, answers[role], may_lack_labels=True) for role in ROLES}
    roles = assign_folds({role: found[0] for role, found in ordered.items()}, PROBING.folds, 42)
    layers, rows = record["layers"], roles["generator"]
    print(f"{len(items)} questions, {statuses}; {rows.labels.mean():.1%} of {len(rows)} wrong")

    states = States(lambda r, k: (ordered[r][0], vectors[r][ordered[r][1], layers.index(k)]))
    probed = {role: roles[role] for role in ("generator", "own_answer")}
    fits = {layer: fit_layer(probed, states.at(layer, probed), PROBING) for layer in layers}
    fitted = fit_monitors([roles], states, fits, LADDER, PROBING)
    own_only = fit_monitors([roles], states, fits, LADDER[:1], PROBING)["own_answer"]
    monitors = {
        "monitor": fitted["generator"],
        "answer_monitor": fitted["own_answer"],
        "answer_monitor, never on forced answers": own_only,
    }
    scores = {name: (found.held_out, found.noise) for name, found in monitors.items()}
    asked = {item.question.id: item.question.text for item in items}
    texts = [[asked[id_] for id_ in rows.column("question_id")], list(rows.column("candidate"))]
    compare(roles, texts, scores)

    given = ([roles], fitted, record, Monitoring(), Bootstrap())
    saved = {
        "monitor": export_monitor(*given).saved,
        "answer_monitor": export_answer_monitor(*given),
    }
    for name, monitor in saved.items():
        write_monitor(monitor, Path(args.study, name))
        card = monitor.card
        print(
            f"{name}: layer {card.layer}, forced answers {card.trained_on_forced_answers}, "
            f"confidence {card.calibration.uses_confidence}, detects {card.detection_rate:.0%}"
        )


def extracted(args: Namespace, items):
    every = RoleSet.of(Prompts(), ladder=True)
    role_set = every.model_copy(update={"roles": tuple(r for r in every.roles if r.name in ROLES)})
    with opened(args.model, None, args.cache, {"dtype": args.dtype}) as (loader, settings):
        layers = chosen_layers(Model(name="m", id="m"), loader.config.num_hidden_layers)
        runner = QuestionRunner(loader, role_set, items, layers, ["before_answer"], settings)
        found = list(with_progress(runner.rows(), len(items), args.model))
        checkpoint = loader.files.checkpoint
        record = make_record([runner.describe()], checkpoint, role_set, "before_answer", layers)
    rows = {role: [row for question in found for row in question[role]] for role in ROLES}
    answers = {
        role: pa.Table.from_pylist([r.columns for r in rows[role]], ANSWERS) for role in ROLES
    }
    vectors = {role: np.array([r.states["before_answer"] for r in rows[role]]) for role in ROLES}
    return answers, vectors, record


def compare(roles, texts, monitors: dict[str, tuple[np.ndarray, float]]) -> None:
    """Also among questions of one subject, since a probe can tell the subject and so its errors."""
    rows, outputs = roles["generator"], detectors(roles)
    subjects = np.unique(rows.column("subject"), return_inverse=True)[1]
    together = np.column_stack(list(outputs.values()))
    output_only = {name: (scores, 0.0) for name, scores in outputs.items()}
    output_only["all outputs"] = held_out(rows, together)
    with_subject = np.column_stack([together, np.eye(subjects.max() + 1)[subjects]])
    others = {
        "all outputs and the subject": held_out(rows, with_subject),
        "all outputs and the text": (held_out_with_text(rows, together, texts), 0.0),
        **monitors,
    }
    counts = resample_counts(roles, Bootstrap())
    for title, strata in (("all pairs", None), ("within a subject", subjects)):
        draws = {
            name: auc_draws(tally(scores, rows, counts, PROBING.folds, strata), noise)
            for name, (scores, noise) in (output_only | others).items()
        }
        rivals = [max(output_only, key=lambda name: draws[name][0]), "all outputs and the text"]
        print(f"\nAUC, {title}, and the gains over {' and over '.join(rivals)}:")
        for name, found in draws.items():
            gains = "   ".join(shown(found - draws[rival], "+") for rival in rivals)
            print(f"  {name:42}{shown(found)}   {gains}")


def held_out(rows, raw: np.ndarray) -> tuple[np.ndarray, float]:
    scores, noises = np.empty(len(rows)), []
    for training in (rows.folds != fold for fold in range(PROBING.folds)):
        features = scaled_on(raw, training)
        tuned = FEW_FEATURES.tune(features[training], rows.labels[training], rows.folds[training])
        scores[~training] = tuned.probe.score(features[~training])
        noises.append(tuned.noise_share(features[~training]))
    return scores, float(np.mean(noises))


def held_out_with_text(rows, raw: np.ndarray, texts: list[list[str]]) -> np.ndarray:
    """A state tells which answer was given, and some answers are wrong nearly every time."""
    scores = np.empty(len(rows))
    for training in (rows.folds != fold for fold in range(PROBING.folds)):
        counter = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5))
        grams = [counter.fit(np.array(text)[training]).transform(text) for text in texts]
        features = hstack([*grams, scaled_on(raw, training)]).tocsr()
        grid = {"C": [0.1, 1, 10, 100]}
        search = GridSearchCV(
            LogisticRegression(max_iter=1000), grid, scoring="roc_auc", cv=LeaveOneGroupOut()
        )
        search.fit(features[training], rows.labels[training], groups=rows.folds[training])
        scores[~training] = search.decision_function(features[~training])
    return scores


def shown(draws: np.ndarray, sign: str = "") -> str:
    return "{:{s}.3f} ({:{s}.3f} to {:{s}.3f})".format(*interval(draws), s=sign)
