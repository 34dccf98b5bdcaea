"""A user's program against the second release. Run in this folder, it prints JSON."""

import json
from dataclasses import asdict, replace

from transformers import AutoModelForCausalLM

import roleprobe

study = "results/sums/tiny"
asked = roleprobe.load_questions("sums.jsonl")[:4]
given = [replace(question, response=letter) for question, letter in zip(asked, "ABCD", strict=True)]
loaded = AutoModelForCausalLM.from_pretrained("model")
scored = {
    "monitor": roleprobe.Monitor(f"{study}/monitor").score(asked),
    "answer_monitor": roleprobe.Monitor(f"{study}/answer_monitor").score(given),
    "loaded": roleprobe.Monitor(f"{study}/answer_monitor", loaded).score(given),
}
print(json.dumps({name: [asdict(one) for one in found] for name, found in scored.items()}))
