"""Tiny random models, their tokenizer, and questions for them."""

import json
from functools import cache

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from roleprobe.engine.settings import Extraction
from roleprobe.extraction.question_runner import QuestionRunner
from roleprobe.models.files import locate
from roleprobe.models.loading import Loader
from roleprobe.models.settings import Checkpoint
from roleprobe.prompts.settings import Prompts, RoleSet
from roleprobe.questions.distractors import wrong_option
from roleprobe.questions.question import Question
from roleprobe.questions.store import Item

TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}<|end|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)
CORPUS = [
    'What is 12 plus 7? Reply only "Yes" or "No". Is the answer A? user assistant system',
    "Answer with the letter of the correct option. Final answer: A B C D Yes No\nYes\nNo",
]
VOCABULARY = 400
SIZES = {
    "vocab_size": VOCABULARY,
    "hidden_size": 32,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "initializer_range": 0.2,
    "bos_token_id": 0,
    "eos_token_id": 2,
    "pad_token_id": None,
}
GROUPED = {"intermediate_size": 48, "num_key_value_heads": 2, "max_position_embeddings": 512}
WINDOW = {**GROUPED, "sliding_window": 12}
GEMMA = {**WINDOW, "head_dim": 8, "layer_types": ["sliding_attention", "full_attention"] * 2}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
LONG_ROPE = {
    "rope_type": "longrope",
    "rope_theta": 10000.0,
    "short_factor": [1.0] * 4,
    "long_factor": [4.0] * 4,
    "original_max_position_embeddings": 56,
}
# By name: the model type, and what its config needs.
ARCHITECTURES = {
    **{name: (name, GROUPED) for name in ("llama", "qwen2", "phi3", "olmo2", "granite", "smollm3")},
    "qwen3": ("qwen3", {**GROUPED, "head_dim": 8}),
    "qwen3_moe": ("qwen3_moe", {**GROUPED, **EXPERTS}),
    "qwen2_window": ("qwen2", {**WINDOW, "use_sliding_window": True, "max_window_layers": 2}),
    "gpt2": ("gpt2", {}),
    "gpt_neox": ("gpt_neox", {"intermediate_size": 48}),
    "mixtral": ("mixtral", {**GROUPED, "num_local_experts": 4}),
    "mistral": ("mistral", WINDOW),
    "phi3_window": ("phi3", WINDOW),
    "gemma": ("gemma", {**GROUPED, "head_dim": 8}),
    "gemma2": ("gemma2", {**GEMMA, "final_logit_softcapping": 2.0}),
    "gemma3": ("gemma3_text", GEMMA),
    "mpt": ("mpt", {}),
    "bloom": ("bloom", {}),
    "lfm2": ("lfm2", {**GROUPED, "layer_types": ["conv", "full_attention"] * 2}),
    "qwen3_next": (
        "qwen3_next",
        {**GROUPED, **EXPERTS, "head_dim": 8, "shared_expert_intermediate_size": 16}
        | {"linear_key_head_dim": 8, "linear_value_head_dim": 8}
        | {"linear_num_key_heads": 2, "linear_num_value_heads": 2},
    ),
    "mamba": ("mamba", {"state_size": 4}),
    "phi3_longrope": (
        "phi3",
        {**GROUPED, "rope_parameters": LONG_ROPE, "original_max_position_embeddings": 56},
    ),
    "opt": ("opt", {"ffn_dim": 48, "word_embed_proj_dim": 32, "init_std": 0.2}),
}
FASTEST_WAY = dict.fromkeys(ARCHITECTURES, "tree") | {
    **dict.fromkeys(["mpt", "bloom", "lfm2", "qwen3_next"], "prefix_cache"),
    "mamba": "padded",
}


@cache
def _trained():
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY - 2,
        special_tokens=["<s>", "<|turn|>", "<|end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator(CORPUS * 4, trainer)
    backend.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    return backend.to_str()


def make_tokenizer(template=TEMPLATE):
    backend = Tokenizer.from_str(_trained())
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token="<s>", eos_token="<|end|>", chat_template=template
    )


def make_model(name="llama", seed=0, **changes):
    model_type, keys = ARCHITECTURES[name]
    torch.manual_seed(seed)
    config = AutoConfig.for_model(model_type, **SIZES | keys | changes)
    return AutoModelForCausalLM.from_config(config).eval()


def save_model(folder, name="llama", seed=0, template=TEMPLATE, **changes):
    make_model(name, seed, **changes).save_pretrained(folder)
    make_tokenizer(template).save_pretrained(folder)
    return folder


def sums(count, start=0):
    """Questions of uneven length, as a JSON Lines file holds them."""
    return [
        {
            "question": f"What is {n} plus {' plus '.join(['7'] * (1 + n % 5))}?",
            "choices": [str(n + 7 * (1 + n % 5) + k - n % 4) for k in range(4)],
            "answer": "ABCD"[n % 4],
            "subject": ("odd", "even")[n % 2 == 0],
        }
        for n in range(start, start + count)
    ]


def write_questions(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def items(count, start=0):
    questions = [
        Question(r["question"], tuple(r["choices"]), "ABCD".index(r["answer"]), origin=f"row {n}")
        for n, r in enumerate(sums(count, start), 1)
    ]
    return [Item(question, wrong_option(question, 42)) for question in questions]


def open_items(count):
    return [
        Item(Question(record["question"], accepted=("seven apples",)), "eight pears")
        for record in sums(count)
    ]


def untrained(prompts=None):
    """`prompts` for a model that never writes a letter: forced choice, and no prefill is tried."""
    prompts = prompts or {}
    needed = {"generator": {"forced_choice": True}, "verifier": {"prefill": ""}}
    return prompts | {role: keys | prompts.get(role, {}) for role, keys in needed.items()}


def session(
    folder,
    cache,
    asked,
    *,
    prompts=None,
    layers=(1, 4),
    readouts=("before_answer",),
    checkpoint=None,
    gpu=False,
    **settings,
):
    loader = Loader(locate(Checkpoint(id=str(folder), **checkpoint or {}), cache), allow_gpu=gpu)
    role_set = RoleSet.of(Prompts.model_validate(untrained(prompts)))
    return QuestionRunner(
        loader, role_set, asked, layers, readouts, Extraction(cache=cache, **settings)
    )


def every_row(run):
    return [row for rows in run.rows() for of_role in rows.values() for row in of_role]
