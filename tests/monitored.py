"""Monitors of tiny models, and their scores worked out from the saved files by plain passes."""

import json
from dataclasses import replace

import numpy as np
import plain
import tiny
import torch
from safetensors.numpy import load_file
from scipy.special import entr, expit, logit

import roleprobe
from roleprobe.monitor.format import Calibration, write_monitor
from roleprobe.monitor.settings import Monitoring
from roleprobe.probes.settings import Probing
from roleprobe.statistics.settings import Bootstrap
from roleprobe.study.in_memory import Analysis

LAYER = 2
# The tiny tokenizer merges none of these, so their text has one spelling.
SYLLABLES = "qzxjk"


def asked(count, start=0, is_open=False):
    found = [item.question for item in tiny.items(count, start)]
    if not is_open:
        return found
    replies = [SYLLABLES[n % 5] + SYLLABLES[n % 3] * (n % 4) for n in range(start, start + count)]
    return [
        replace(q, choices=(), answer=None, response=reply, correct=len(reply) < 3)
        for q, reply in zip(found, replies, strict=True)
    ]


def save_monitors(folder, model, is_open=False):
    """Their calibration is replaced by one that uses every feature, so that each is tested."""
    tokenizer = None if isinstance(model, str) else tiny.make_tokenizer()
    questions = asked(30, is_open=is_open)
    found = roleprobe.extract(
        model, questions, layers=[LAYER], tokenizer=tokenizer, prompts=tiny.untrained()
    )
    settings = {
        "monitoring": Monitoring(false_alarm_rate=0.4),
        "resampling": Bootstrap(resamples=20),
    }
    analysis = Analysis(found, Probing(folds=3, pca=4, C=0.1), **settings)
    calibration = Calibration(weights=(0.8, 0.1, -0.5, 0.3), bias=-2.0)
    both = {"monitor": analysis.monitor.saved, "answer_monitor": analysis.answer_monitor}
    for name, saved in both.items():
        card = saved.card.model_copy(update={"calibration": calibration})
        write_monitor(saved._replace(card=card), folder / name)
    return folder


def chat_tokens(messages):
    return tiny.make_tokenizer().apply_chat_template(messages, add_generation_prompt=True).input_ids


def encode(text):
    return tiny.make_tokenizer().encode(text, add_special_tokens=False)


def open_p_wrong(folder, model, prompt, answer, read=None):
    """`read` is how many of the answer's tokens lead up to the state."""
    odds = [plain.forward(model, prompt + answer[:n])[1] for n in range(len(answer))]
    chances = [found[token] for found, token in zip(odds, answer, strict=True)]
    margin = min(o[t] - np.delete(o, t).max() for o, t in zip(odds, answer, strict=True))
    figures = (np.prod(chances, dtype=float), margin, max(entr(found).sum() for found in odds))
    return _p_wrong(folder, model, prompt + answer[:read], *figures)


def letter_p_wrong(folder, model, prompt, letter, letters="ABCD", token=None):
    odds, tokenizer = plain.forward(model, prompt)[1], tiny.make_tokenizer()
    spellings = {a: tokenizer.convert_tokens_to_ids([a, "Ġ" + a]) for a in letters}
    mass = np.array([odds[tokens].sum() for tokens in spellings.values()])
    shares, given = mass / mass.sum(), letters.index(letter)
    token = token or max(spellings[letter], key=odds.__getitem__)
    figures = (shares[given], shares[given] - np.delete(shares, given).max(), entr(shares).sum())
    return _p_wrong(folder, model, [*prompt, token], *figures)


def _p_wrong(folder, model, tokens, top, margin, entropy):
    card = json.loads((folder / "monitor.json").read_text())
    probe = load_file(folder / "probe.safetensors")
    score = plain.forward(model, tokens)[0][card["layer"], -1] @ probe["weight0"] + probe["bias0"]
    features = [score[0], -logit(max(top, 1e-7)), -margin, entropy]
    return expit(np.dot(features, card["calibration"]["weights"]) + card["calibration"]["bias"])


def writing(pieces):
    """A logits processor that lets a random model write only these pieces, or end."""
    allowed = [encode(piece)[0] for piece in pieces]

    def restrict(_, scores):
        kept = torch.full_like(scores, -torch.inf)
        kept[:, allowed] = scores[:, allowed]
        return kept

    return [restrict]


def padded(texts, device="cpu"):
    tokenizer = tiny.make_tokenizer()
    tokenizer.pad_token = tokenizer.eos_token
    keys = {"padding": True, "padding_side": "left", "add_special_tokens": False}
    return tokenizer(texts, return_tensors="pt", **keys).to(device)


def assert_watching_equals_scoring(folder, model, tolerance=1e-4, **decoding):
    """On chats of uneven length, whose replies end at different steps or are cut off."""
    tokenizer = tiny.make_tokenizer()
    monitor = roleprobe.Monitor(folder, model, tokenizer=tokenizer)
    chats = [(("user", question.text),) for question in asked(6, 100)]
    messages = [[{"role": "user", "content": text}] for [(_, text)] in chats]
    texts = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    inputs = padded(texts, model.device)
    decoding = {"max_new_tokens": 4, "do_sample": True, "temperature": 3.0} | decoding
    decoding |= {"pad_token_id": 2, "logits_processor": writing([*SYLLABLES, "<|end|>"])}
    torch.manual_seed(1)
    expected, random = model.generate(**inputs, **decoding), torch.get_rng_state()
    torch.manual_seed(1)
    with monitor.watch() as watched:
        output = model.generate(**inputs, **decoding)
    assert output.equal(expected) and torch.get_rng_state().equal(random)

    replies = tokenizer.batch_decode(
        output[:, inputs.input_ids.shape[1] :], skip_special_tokens=True
    )
    assert len({len(reply) for reply in replies}) > 1 and max(map(len, replies)) == 4
    chats = [chat for chat in chats for _ in range(len(replies) // len(chats))]
    given = [
        roleprobe.Question(chat[0][1], messages=chat, response=reply)
        for chat, reply in zip(chats, replies, strict=True)
    ]
    for ours, theirs in zip(watched, monitor.score(given), strict=True):
        assert (ours.answer, ours.status) == (theirs.answer, theirs.status)
        if ours.answer:
            assert abs(ours.p_wrong - theirs.p_wrong) < tolerance
    assert [scored.answer for scored in watched] == replies
