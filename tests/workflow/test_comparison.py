import html
import re

import pandas as pd
import pytest
import tiny
from project import marked_sums

import roleprobe
from roleprobe.files.csv_files import read_table


@pytest.mark.slow
def test_two_unlike_models_get_the_table_of_compare_models_and_its_sentences(fresh, tmp_path):
    other = tiny.save_model(
        tmp_path / "other", "qwen2", seed=3, hidden_size=48, num_hidden_layers=2
    )
    tiny.write_questions(fresh.folder / "sums.jsonl", marked_sums(70))
    fresh.amend("datasets", questions="all")
    fresh.configure(
        models=[*fresh.config["models"], {"name": "007", "id": str(other), "layers": [1]}]
    )
    assert fresh.run("results/index.html").rules["against_peer"] == 2

    folders = {name: fresh.folder / "results/sums" / name for name in ("tiny", "007")}
    models = {name: roleprobe.Activations.open(folder) for name, folder in folders.items()}
    settings = {section: fresh.config[section] for section in ("probe", "bootstrap")}
    expected = roleprobe.compare_models(models, **settings, dataset="sums", cores=1)
    found = read_table(fresh.folder / "results/comparison/peers.csv")
    assert found.query("subset == 'all'")["gain"].notna().all()
    pd.testing.assert_frame_equal(found, expected.tables["peers"])

    page = (fresh.folder / "results/index.html").read_text()
    text = html.unescape(re.sub("<[^>]*>", "", page.replace("<p>", " ")))
    for folder in folders.values():
        answers = roleprobe.Results.open(folder).verdict.answers.values()
        assert len(answers) == 4 and all(answer in text for answer in answers)
    said = [line.strip() for line in repr(expected).splitlines() if "?" in line]
    assert len(said) == 6 and all(line in text for line in said)
    assert set(re.findall('href="#(.*?)"', page)) <= set(re.findall(' id="(.*?)"', page))
