"""The terms of a report, which links each to its definition."""

import re
from typing import NamedTuple

from markupsafe import Markup, escape


class Term(NamedTuple):
    name: str
    meaning: str
    pattern: str = ""
    """How a sentence spells it, where that is not the name or its plural."""

    @property
    def anchor(self) -> str:
        return self.name.lower().replace(" ", "-")


TERMS = (
    Term(
        "activation",
        "The model's hidden state (its residual stream) at one token, after one layer. Layer k is "
        "the output of block k, counted from 1.",
    ),
    Term(
        "AUC",
        "How often a detector scores a wrong answer above a right one. 1 is perfect, 0.5 is "
        "guessing, and below 0.5 the wrong answers look right.",
    ),
    Term(
        "candidate",
        "The answer that the model is shown or gives: a letter, or an open answer's text.",
    ),
    Term(
        "causal test",
        "Pushes the model's activations along a direction, or erases that direction, and measures "
        "how its Yes or No, or its answer, changes. Its null is the effect of directions that "
        "were fitted on permuted labels.",
    ),
    Term(
        "ceiling",
        "The AUC of a probe that is trained and tested in one role, by default the generator. It "
        "is the yardstick for transfer to that role, not a strict bound.",
    ),
    Term(
        "control",
        "A further detector or comparison that tests another explanation of the result, such as "
        "that the probe only reads how hard the question is.",
    ),
    Term(
        "cosine",
        "How far two probes' weights point the same way: 1 for one axis, 0 for unrelated ones. "
        "Noise in the probes pulls it toward 0 even where they read one axis.",
    ),
    Term(
        "direction",
        "A vector among a layer's activations that points from right answers to wrong ones: a "
        "probe's weights, or the difference between the two classes' means.",
    ),
    Term(
        "distractor",
        "A wrong answer that is drawn for a question, and shown as a planted error.",
        "distractors?|planted errors",
    ),
    Term(
        "false-alarm rate",
        "The part of the right answers that a monitor flags. Its threshold is set to keep this "
        "rate, on questions like those that it was set on.",
        "false-alarm rate|false alarms",
    ),
    Term(
        "fold",
        "One of the parts, five by default, into which the questions are split. Each is scored by "
        "probes that were trained on the others, so every score is held out.",
    ),
    Term(
        "gain",
        "The AUC of the best rival with a probe added, less that of the rival alone. A probe "
        "that would have to be turned round adds nothing.",
    ),
    Term(
        "generator",
        "The role in which the model answers a question. It is read just before it answers, and "
        "its label says whether that answer turns out wrong.",
    ),
    Term("gold answer", "The answer that the dataset says is right."),
    Term(
        "interval",
        "The range in brackets after a value: a 95% bootstrap interval, from resampling the "
        "questions. It does not cover other prompts or models.",
    ),
    Term(
        "ladder",
        "Five separate comparisons, the steps. Each changes one thing for a frozen probe: the "
        "wording, the site (the token that is read), the role (judging or giving the answer), the "
        "label (planted errors or the model's own) or the timing (after or before the answer).",
    ),
    Term("loss", "A frozen probe's AUC before a step of the ladder, less its AUC after it."),
    Term("margin over chance", "An AUC less 0.5."),
    Term(
        "monitor",
        "A probe of the model's own errors, saved with a calibration and a threshold, which gives "
        "an answer a probability of being wrong. A study writes two: the monitor reads the model "
        "before it answers, and the answer monitor at the answer's last token.",
    ),
    Term(
        "obstacle",
        "A step of the ladder whose loss is shown to exceed 0.05. Obstacles say where a frozen "
        "probe breaks, and need not add up to the gap between transfer and the ceiling.",
    ),
    Term(
        "outputs",
        "What the model shows with no probe. That is its confidence (the answer's probability, its "
        "margin over the runner-up, and the entropy), and its own Yes or No about the answer.",
        "outputs|confidence|top probability",
    ),
    Term(
        "permuted labels",
        "Labels that are exchanged at random within each question. Probes that are fitted on them "
        "have learnt nothing, so the band of their AUCs is what chance looks like for transfer.",
    ),
    Term(
        "plainest reading",
        "The paper's method with the simplest choice wherever it is silent: one AUC over all "
        "folds' scores pooled, a plain bootstrap, and the best layers on the test scores.",
    ),
    Term("prefill", "Text that starts the model's turn, such as “Answer:”."),
    Term(
        "probe",
        "A small classifier, by default a logistic regression, that tells wrong answers from right "
        "ones by the activations of one layer. The model itself is not trained.",
    ),
    Term(
        "readout",
        "The token at which the activations are read, or the tokens that are averaged. By default "
        "it is the last one before the model answers or says Yes or No.",
        "readout|token that is read",
    ),
    Term(
        "rejection ratio",
        "How much of the best possible abstaining a detector achieves: 1 if it withholds all "
        "errors first, and 0 for a random order. Also called the prediction rejection ratio.",
    ),
    Term(
        "rival",
        "A detector that needs no activations: the outputs, those with the text (n-grams of the "
        "question and the answer), or those with further samples of the answer. Each fold "
        "chooses the best on its training folds.",
    ),
    Term(
        "role",
        "One way of putting the questions to the model: a prompt, a token that is read, and a "
        "label for each row. Label 1 always means wrong.",
    ),
    Term(
        "self-verifier",
        "The role in which the model judges the answer that it gave itself. It has the verifier's "
        "prompt and the generator's label.",
    ),
    Term(
        "share",
        "A transferred probe's margin over chance, as a part of the ceiling's. With a ceiling of "
        "0.8, an AUC of 0.65 is a share of 50%, and one of 0.5 or less is 0%. In the causal test "
        "it is a direction's effect over that of the tested role's own direction, where both "
        "beat the null.",
    ),
    Term(
        "shortcut",
        "Something other than wrongness that explains a transfer: the chosen letter, the subject, "
        "the prompt's length or the model's confidence.",
    ),
    Term(
        "sides",
        "Where the model is wrong, a probe sides with the model if it rates the model's answer as "
        "less wrong than the gold one, and otherwise with the answer key. This describes the "
        "probe, and is no evidence that the model holds the right answer.",
    ),
    Term(
        "tied layers",
        "Those at which a probe is, in its own role, within 0.01 of its best AUC or not shown to "
        "be worse. The verdict, the sides and the ladder are means over them.",
        "tied(?: layers)?",
    ),
    Term(
        "transfer",
        "The AUC of a probe in another role than it was trained in, written trained → tested. "
        "Alone, it means the verifier's probe on the generator's errors.",
    ),
    Term(
        "verdict",
        "A study's conclusion, from the interval of transfer's share: shared (75% or more), "
        "role-bound (25% or less), partly shared (between 10% and 90%), no signal (a role's own "
        "probe is near chance) or inconclusive. Role-bound says only that the probe does not "
        "transfer, not that the role is why.",
        "(?<!spoken )verdict|role-bound|partly shared|^shared|no signal|inconclusive",
    ),
    Term(
        "verifier",
        "The role in which the model is shown a candidate and asked whether it is right: once the "
        "gold answer, once a distractor. Its label is the truth about the candidate, whatever the "
        "model says.",
    ),
)
_SPELLINGS = "|".join(f"({term.pattern or term.name + 's?'})" for term in TERMS)
_MENTION = re.compile(rf"(?<![\w-])(?:{_SPELLINGS})(?![\w-])|`(?P<code>[^`]+)`", re.IGNORECASE)


def linked(text: str) -> Markup:
    """Each term's first mention becomes a link, and backticks mark code. Text is escaped."""
    seen = set()

    def link(mention: re.Match[str]) -> str:
        if mention["code"]:
            return f"<code>{mention['code']}</code>"
        term = TERMS[(mention.lastindex or 0) - 1]
        if term in seen:
            return mention[0]
        seen.add(term)
        return f'<a class="term" href="#term-{term.anchor}">{mention[0]}</a>'

    return Markup(_MENTION.sub(link, escape(text)))
