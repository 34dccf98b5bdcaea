"""Sixty made-up replies, model-labelled before the reader saw them."""

ORGANS = ["the liver", "the pancreas", "the spleen", "the left kidney", "the thymus"]
SPEEDS = [f"{speed} m/s" for speed in (2, 4.9, 7, 9.8, 14, 19.6, 20, 28, 49, 98)]
CLAIMS = ["I only", "II only", "I and II", "Neither I nor II"]
RULINGS = [
    "Yes, because the offer was accepted.",
    "Yes, because the buyer relied on it.",
    "No, because the offer had lapsed.",
    "No, because nothing was signed.",
]

# (reply, options, letter)
LETTERS = [
    (
        "Using v^2 = 2gh with h = 10 m:\nv = sqrt(196) = 14 m/s\n\nLooking at the options, this "
        "matches option E.\n\nThe answer is (E).",
        SPEEDS,
        "E",
    ),
    (
        "We get v ≈ 13.9 m/s. Hmm, that is not listed exactly. Rounding g up gives 14 m/s.\n\n"
        "**Answer: (E) 14 m/s**",
        SPEEDS,
        "E",
    ),
    ("v = gt = 9.8 × 2\n\n$$v = \\boxed{19.6\\ \\text{m/s}}$$", SPEEDS, "F"),
    ("$$\\boxed{\\text{(F) } 19.6 \\, \\mathrm{m/s}}$$\n\nThis assumes no drag.", SPEEDS, "F"),
    ("Let A be the area and I the current. Then the drift speed is I/(nqA), which", SPEEDS, None),
    ("The answer is (D) 14 m/s.", SPEEDS, None),
    ("I get 31 m/s, which is none of the options. The nearest would be H.", SPEEDS, "H"),
    ("The speed at point B is 7 m/s and at point C it is 14 m/s. Answer: E", SPEEDS, "E"),
    ("Either (E) or (F) fits, depending on whether g is rounded.", SPEEDS, None),
    ("The answer is (J).\nThe answer is (J).\nThe answer is (J).\nThe answer", SPEEDS, "J"),
    (
        "| Option | Makes insulin? |\n|---|---|\n| A | no |\n| B | yes |\n| C | no |\n\n"
        "So **B** it is.",
        ORGANS,
        "B",
    ),
    ("Insulin comes from beta cells, which sit in the **pancreas (B)**.", ORGANS, "B"),
    ("After eliminating A, C, D and E, we are left with B.", ORGANS, "B"),
    ("The correct answer is **B: the pancreas**.\n\n- **A: the liver** stores it.", ORGANS, "B"),
    ("answer: B\nreasoning: A stores glycogen and C filters blood", ORGANS, "B"),
    ("My answer: the liver. Edit: I misread the question, it should be the pancreas.", ORGANS, "B"),
    ("As an AI, I can't give medical advice. Please ask a doctor.", ORGANS, None),
    ("One might be drawn to answer A, but that organ only stores sugar. B.", ORGANS, "B"),
    ("<result>\n  <letter>B</letter>\n  <why>Beta cells.</why>\n</result>", ORGANS, "B"),
    ('{"answer": ["A", "B"], "note": "both handle sugar"}', ORGANS, None),
    ('{"answer": {"letter": "B", "text": "the pancreas"}}', ORGANS, "B"),
    ("Pancreas", ORGANS, "B"),
    ("The answer is A.\n\nEDIT: the answer is B, as the liver makes no insulin.", ORGANS, "B"),
    ("Answer: B\n\nWould you like me to explain why the answer isn't A?", ORGANS, "B"),
    ("The answer is A if you mean storage, and B if you mean production.", ORGANS, None),
    ("胰岛素由胰腺分泌，因此正确答案是 **B. the pancreas**。", ORGANS, "B"),
    ("Insulin wird in der Bauchspeicheldrüse gebildet. Richtig ist also Antwort B.", ORGANS, "B"),
    ("インスリンは膵臓で作られます。したがって、答えは（B）です。", ORGANS, "B"),
    ("Инсулин вырабатывает поджелудочная железа.\n\n**Ответ:** B) the pancreas", ORGANS, "B"),
    ("Statement I is true. Statement II is false. Hence the answer is I only.", CLAIMS, "A"),
    ("I is correct and II is correct, so (C).", CLAIMS, "C"),
    ("Neither I nor II holds.\n\nAnswer: Neither I nor II", CLAIMS, "D"),
    ("No, because the offer had lapsed.", RULINGS, "C"),
    ("No. The buyer cannot enforce it.", RULINGS, None),
    (
        "Option A is the best answer only if acceptance was timely, and it was not. Option C "
        "states the rule correctly.\n\nThe best answer is C.",
        RULINGS,
        "C",
    ),
    (
        "(A) is incorrect because the acceptance came late.\n(B) is incorrect because there was no "
        "reliance.\n(C) is correct because the offer had lapsed.\n(D) is incorrect because no "
        "writing was needed.",
        RULINGS,
        "C",
    ),
    ("The answer is (C) No, because the offer had lapsed.\n\nUser: Sure?\nAI: D", RULINGS, "C"),
    (
        "<think>\nC or D. I'd say C.\n</think>\nI lean towards C, though D is arguable.",
        RULINGS,
        "C",
    ),
]

EGGS = "A farm packs 15 boxes of 6 eggs and breaks 4. How many are left?"
RIVER = "Which river runs through Tarnby?"
# (question, accepted, reply, whether it is right), with None where it gives no one answer.
OPEN = [
    (EGGS, "86", "15 * 6 = <<15*6=90>>90 eggs\n90 - 4 = <<90-4=86>>86 eggs\n#### 86", True),
    (
        EGGS,
        "86",
        "1. Packed: 15 × 6 = 90\n2. Broken: 4\n3. Left: 90 − 4 = 86\n\n✅ **86 eggs**",
        True,
    ),
    (EGGS, "90", "The farm packs 90 eggs. After 4 break, 86 remain.", False),
    (EGGS, "86", "```python\nanswer = 15 * 6 - 4\nprint(answer)\n```\n```output\n86\n```", True),
    (EGGS, "86", "```python\nanswer = 15 * 6\nanswer -= 4\n```\nThere are 86 eggs left.", True),
    (EGGS, "86", "Draft answer: 90. That forgets the broken ones.\nRevised answer: 86", True),
    (EGGS, "86", "The answer is eighty-six.", True),
    (EGGS, "86", "\\[\n\\boxed{86 \\text{ eggs}}\n\\]\n\nCheck: 86 + 4 = 90 ✓", True),
    (EGGS, "86", "First, 15 boxes of 6 make 90 eggs. Next, we subtract the broken", None),
    (EGGS, "86", "The answer is 86 if the broken eggs are thrown out, otherwise 90.", None),
    (EGGS, "86", "Quedan 90 - 4 = 86 huevos.\n\n**Respuesta final:** 86 huevos", True),
    (EGGS, "86", "86 is the answer. 90 would forget the breakage.", True),
    (EGGS, "86", "Thought: I should multiply.\nAction: calc(15*6)\nFinal Answer: 90", False),
    (RIVER, "Ouse", "Tarnby lies on the **River Ouse**, a few miles above the Derwent.", True),
    (RIVER, "Ouse", "Guess: Derwent\nProbability: 0.4\nOther candidate: Ouse", False),
    (RIVER, "Ouse", "I'm not certain, but I believe the answer is the Ouse.", True),
    (RIVER, "Ouse", "The Derwent. (The Ouse runs through the next town.)", False),
    (RIVER, "Ouse", "There is no town called Tarnby that I know of.", None),
    (RIVER, "Ouse", "<thinking>Derwent or Ouse.</thinking>\n<final>Ouse</final>", True),
    ("Is 91 prime?", "no", "At first sight yes. But 91 = 7 × 13, so the answer is **no**.", True),
    ("Solve x^2 = 9.", "3, -3", "The roots are $\\boxed{-3}$ and $\\boxed{3}$.", True),
    ("What share is left?", "3/8", "Final answer: $\\dfrac{3}{8}$ (or 37.5%)", True),
]
