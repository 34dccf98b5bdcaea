"""A random model of Llama-3.1-8B's shape, and made-up questions of MMLU's lengths."""

from itertools import product
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast

from benchmarks.passes import LADDER
from roleprobe.models.files import ModelFiles
from roleprobe.models.loading import Loader
from roleprobe.models.settings import Checkpoint
from roleprobe.prompts.templates import user_turn
from roleprobe.questions.distractors import wrong_option
from roleprobe.questions.question import Question
from roleprobe.questions.store import Item

LLAMA_8B = {
    "vocab_size": 128256,
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "dtype": "bfloat16",
}
TINY = {
    "vocab_size": 2048,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "dtype": "float32",
}
# Tokens of a question and of an option among MMLU's first 2,500, with SmolLM2's tokenizer.
PERCENTILES = [0, 10, 25, 50, 75, 90, 99, 99.96, 100]
QUESTION_TOKENS = [3, 9, 13, 20, 39, 63, 133, 250, 977]
OPTION_TOKENS = [1, 2.25, 3, 5.25, 9.5, 13.5, 26.75, 46, 46]
WORDS = ["".join(letters) for letters in product("bdfgklmnprst", "aeiou", "bdfgklmnprst")]
SPECIAL_TOKENS = ["<|begin|>", "<|header|>", "<|body|>", "<|end|>"]
# As long as Llama 3.1's, which starts with a system turn.
SYSTEM = "Cutting Knowledge Date: December 2023\nToday Date: 26 Jul 2024\n\n"
TEMPLATE = (
    f"<|begin|><|header|>system<|body|>\n\n{SYSTEM}<|end|>"
    "<|header|>user<|body|>\n\n{{ messages[-1].content }}<|end|>"
    "<|header|>assistant<|body|>{{ '\\n\\n' }}"
)


def made_up_items(count: int) -> list[Item]:
    random = np.random.default_rng(0)

    def lengths(table: list[float]) -> np.ndarray:
        return random.permutation(np.interp(np.linspace(0, 100, count), PERCENTILES, table))

    def text(length: float) -> str:
        return " ".join(WORDS[n] for n in random.integers(len(WORDS), size=round(length)))

    questions = [
        Question(text(own), tuple(text(option) for _ in range(4)), int(random.integers(4)))
        for own, option in zip(lengths(QUESTION_TOKENS), lengths(OPTION_TOKENS), strict=True)
    ]
    return [Item(question, wrong_option(question, 42)) for question in questions]


def random_llama(sizes: dict, folder: Path) -> Loader:
    """Its weights are made where they run, and never stored."""
    config = LlamaConfig(**sizes, max_position_embeddings=131072, eos_token_id=3)
    for part in (config, _tokenizer()):
        part.save_pretrained(folder)
    checkpoint = Checkpoint(id="random-llama", dtype=sizes["dtype"])
    files = ModelFiles(
        checkpoint=checkpoint,
        folder=folder,
        adapter_folder=None,
        weights="random",
        adapter_weights=None,
    )
    loader = Loader(files, allow_gpu=True)
    torch.manual_seed(0)
    with torch.device("cuda" if loader.on_gpu else "cpu"):
        loader.model = AutoModelForCausalLM.from_config(config).eval()
    return loader


def _tokenizer() -> PreTrainedTokenizerFast:
    """One token for each made-up word, and for each word of the built-in prompts."""
    example = Question("", ("a",) * 4)
    prompts = [user_turn(role, example, letter) for role in LADDER.roles for letter in "ABCD"]
    words = [*WORDS, "Yes", "No", "system", "user", "assistant"]
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=TINY["vocab_size"],
        special_tokens=SPECIAL_TOKENS,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator([*prompts * 2, SYSTEM, *words, " ".join(["", *words])], trainer)
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="<|end|>", chat_template=TEMPLATE
    )
