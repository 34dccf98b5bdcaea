"""`extraction.json`: the model, the prompts and the run behind a study's activations."""

import json
import shutil
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from roleprobe.activations.paths import QUESTIONS, RECORD
from roleprobe.errors import UserError
from roleprobe.files.atomic import atomic
from roleprobe.files.json_files import read_json, write_json
from roleprobe.files.parquet import notes_of, open_parquet
from roleprobe.models.settings import Checkpoint
from roleprobe.prompts.settings import Prompts, Role, RoleSet

FORMAT_VERSION = 1
Record = dict[str, Any]


def make_record(
    runs: Sequence[Mapping[str, Any]],
    checkpoint: Checkpoint,
    role_set: RoleSet,
    readout: str,
    layers: Sequence[int],
) -> Record:
    """`runs` holds the `run.json` of each job that had a part in the study."""
    witnesses = [run["witness"] for run in runs if run.get("witness")]
    runs = [{key: value for key, value in run.items() if key != "witness"} for run in runs]
    chosen = runs[0].get("chosen_prefills", {})
    if any(run.get("chosen_prefills", {}) != chosen for run in runs):
        raise UserError(
            "The extraction jobs of one study chose different prefills. Set `prefill` for the "
            f"generator and the verifier, and run again. The first job chose {chosen}."
        )
    servers = {json.dumps(server): server for run in runs for server in run.get("servers", ())}
    return {
        "format_version": FORMAT_VERSION,
        "final_norm": False,
        **runs[0],
        **({"servers": list(servers.values())} if servers else {}),
        "checkpoint": checkpoint.model_dump(mode="json"),
        "role_set": role_set.with_prefills(chosen).model_dump(mode="json"),
        **_of_logs(runs),
        "readout": readout,
        "roles": role_set.names,
        "layers": list(layers),
        "left_out": dict(role_set.left_out),
        "runs": runs,
        "witness": _joined(witnesses, layers),
    }


def witness_entry(tokens: Sequence[int], states: np.ndarray, layers: Sequence[int]) -> Record:
    """Each layer's state is little-endian float32, in base 64."""
    texts = (b64encode(state.astype("<f4").tobytes()).decode() for state in states)
    return {"tokens": list(tokens), "states": dict(zip(map(str, layers), texts, strict=True))}


def witness_of(record: Mapping[str, Any], layer: int) -> tuple[np.ndarray, np.ndarray] | None:
    """A made-up prompt's tokens, and the last one's state. Earlier releases recorded none."""
    witness = record.get("witness")
    if not witness or str(layer) not in witness["states"]:
        return None
    state = np.frombuffer(b64decode(witness["states"][str(layer)]), "<f4")
    return np.array(witness["tokens"], np.int32), state.copy()


def _of_logs(runs: Sequence[Mapping[str, Any]]) -> Record:
    """Each job knows its own part of the questions. Earlier releases recorded nothing of this."""
    if "logged_answers" not in runs[0]:
        return {}
    kinds = {run["logged_answers"] for run in runs}
    return {
        "logged_answers": kinds.pop() if len(kinds) == 1 else "some",
        "logged_reasoning": any(run["logged_reasoning"] for run in runs),
    }


def _joined(witnesses: Sequence[Record], layers: Sequence[int]) -> Record | None:
    """A study's layers may come from several passes."""
    states = {
        layer: state
        for witness in reversed(witnesses)
        for layer, state in witness["states"].items()
        if int(layer) in layers
    }
    return {"tokens": witnesses[0]["tokens"], "states": states} if states else None


def write_record(record: Record, path: Path) -> None:
    write_json(record, path)


def record_study(
    questions: Path,
    extracted: list[Path],
    checkpoint: Checkpoint,
    role_set: RoleSet,
    readout: str,
    layers: list[int],
    out: Path,
) -> None:
    """Write `questions.parquet` and `extraction.json` to the study's folder `out`."""
    runs = [json.loads((folder / "run.json").read_bytes()) for folder in extracted]
    with atomic(out / QUESTIONS) as partial:
        shutil.copyfile(questions, partial)
    write_record(make_record(runs, checkpoint, role_set, readout, layers), out / RECORD)


def read_record(study: Path) -> Record | None:
    if (study / RECORD).exists():
        return read_json(study / RECORD, FORMAT_VERSION)
    if not (provenance := _provenance(study)):
        return None
    config = provenance["config"]
    model = dict(config["models"][0])
    layers = model.pop("layers")
    del model["name"]
    extra = tuple(map(Role.model_validate, config["roles"]))
    role_set = RoleSet.of(Prompts.model_validate(config["prompts"]), extra)
    forced = tuple(role.model_copy(update={"forced_choice": True}) for role in role_set.roles)
    role_set = role_set.model_copy(update={"roles": forced})
    checkpoint = Checkpoint.model_validate(model)
    return make_record(provenance["extractions"], checkpoint, role_set, config["readout"], layers)


def find_questions(study: Path) -> Path | None:
    if (study / QUESTIONS).exists():
        return study / QUESTIONS
    if provenance := _provenance(study):
        # Version 0.1 kept them beside `results/`, where a later run may have replaced them.
        name = provenance["config"]["datasets"][0]["name"]
        for folder in study.resolve().parents:
            path = folder / "work" / "questions" / f"{name}.parquet"
            if path.exists():
                found = notes_of(open_parquet(path).schema_arrow).get("data_hash")
                return path if found == provenance["data_hash"] else None
    return None


def _provenance(study: Path) -> Record | None:
    """That of a workflow's run, which is all that version 0.1 recorded."""
    path = study / "provenance.json"
    found = read_json(path, FORMAT_VERSION) if path.exists() else {}
    return found if "extractions" in found and "models" in found.get("config", {}) else None
