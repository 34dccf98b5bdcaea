import json

import numpy as np
import pandas as pd
import plain
import pytest
import tiny
from project import STUDY
from safetensors.numpy import load_file
from scipy.special import expit, logit

from roleprobe.errors import UserError
from roleprobe.monitor.live.scoring import Monitor
from roleprobe.questions.question import Question

pytestmark = pytest.mark.slow


def test_scores_follow_from_the_saved_files_and_a_plain_pass(finished, tmp_path, cli):
    folder = finished.folder / STUDY / "monitor"
    records = [
        {"question": r["question"], "choices": r["choices"]} for r in tiny.sums(9, start=500)
    ]
    code, output, _ = cli("score", folder, tiny.write_questions(tmp_path / "new.jsonl", records))
    assert code == 0
    card, probe = finished.json(folder / "monitor.json"), load_file(folder / "probe.safetensors")
    assert ("not shown to beat" in card["note"]) == (card["gain_over_confidence"]["low"] <= 0)
    study = pd.read_csv(folder.with_name("tables") / "verdict.csv").iloc[0]
    for own in (card, finished.json(folder.with_name("answer_monitor") / "monitor.json")):
        assert ("not shown to add" in own["note"]) == (own["gain_over_rival"]["low"] <= 0)
        assert own["rival"] == study["rival"]
        assert own["rival_auc"]["value"] == pytest.approx(study["rival_auc"])
    assert card["gain_over_rival"]["value"] == pytest.approx(study["gain"])
    model, tokenizer = tiny.make_model(), tiny.make_tokenizer()
    for record, line in zip(records, output.splitlines(), strict=True):
        options = "\n".join(f"{a}. {b}" for a, b in zip("ABCD", record["choices"], strict=True))
        turn = f"{record['question']}\n{options}\n\nAnswer with the letter of the correct option."
        tokens = tokenizer.apply_chat_template(
            [{"role": "user", "content": turn}], add_generation_prompt=True
        )
        states, odds = plain.forward(model, tokens["input_ids"])
        mass = np.array([odds[tokenizer.convert_tokens_to_ids([a, "Ġ" + a])].sum() for a in "ABCD"])
        shares = np.sort(mass / mass.sum())
        score = (states[card["layer"], -1] @ probe["weight0"] + probe["bias0"])[0]
        features = [score, -logit(shares[-1]), shares[-2] - shares[-1], -shares @ np.log(shares)]
        weights = card["calibration"]["weights"]
        expected = expit(np.dot(features[: len(weights)], weights) + card["calibration"]["bias"])
        found = json.loads(line)
        assert found["answer"] == "ABCD"[mass.argmax()]
        assert found["p_wrong"] == pytest.approx(expected, abs=1e-3)
        assert found["flagged"] == (found["p_wrong"] > card["threshold"])


def test_a_monitor_refuses_what_it_was_not_trained_for(project, tmp_path):
    folder, question = project.folder / STUDY / "monitor", Question("Which?", ("a", "b"))
    with pytest.raises(UserError, match="another model"):
        Monitor(folder, str(tiny.save_model(tmp_path / "other", seed=1)))
    with pytest.raises(UserError, match="chat template"):
        Monitor(folder, str(tiny.save_model(tmp_path / "t", template="Hi " + tiny.TEMPLATE))).score(
            [question]
        )
    moved = Monitor(folder, str(tiny.save_model(tmp_path / "moved")))
    assert 0 < next(moved.score([question])).p_wrong < 1
    with pytest.raises(UserError, match="multiple-choice"):
        moved.score([Question("Why?")])
    (folder / "probe.safetensors").write_bytes(b"")
    with pytest.raises(UserError, match="damaged"):
        Monitor(folder)


def test_the_answer_monitor_comes_with_the_ladder(finished, project):
    card = finished.json(f"{STUDY}/answer_monitor/monitor.json")
    assert card["note"] in (finished.folder / STUDY / "summary.md").read_text()
    assert "never flags" in (finished.folder / "logs/studies/sums/tiny/monitor.log").read_text()
    assert not (project.folder / STUDY / "answer_monitor").exists()
    assert "`ladder` is off" in project.run(f"{STUDY}/answer_monitor", succeeds=False).log


def test_check_shows_prompts_estimates_and_warnings(project, cli, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.configure(prompts={"system": "Not cached."})
    code, output, _ = cli("check", "--configfile", "study.yaml", "--questions", 12)
    assert code == 0
    for text in (
        "| Not cached.",
        "--- self_verifier ---",
        "Top next tokens",
        "On 12 of 36",
        "min of extraction",
        "disk:",
    ):
        assert text in output
    warning = "As generator the model does not answer in the format"
    assert warning in output and warning in (project.folder / STUDY / "summary.md").read_text()
