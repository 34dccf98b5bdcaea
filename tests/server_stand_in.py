"""A server on the loopback that answers `/v1/completions` as vLLM's or SGLang's source says."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import tiny
import torch


class StandIn(ThreadingHTTPServer):
    """`kind` is `vllm`, `sglang` or `text`, which gives no ids and drops a stop string."""

    request_queue_size = 1024

    def __init__(self, model, kind="vllm", tokenizer=None, context=512, key=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.model, self.kind, self.context, self.key = model, kind, context, key
        self.tokenizer, self.names = tokenizer or tiny.make_tokenizer(), ["served"]
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answered, self.headers = [], []
        self.fault = lambda body, answer: None
        """May change the answer, or give a status, a body and headers in its place."""
        self._one_at_a_time = threading.Lock()

    def complete(self, body):
        prompt, most = body["prompt"], body.get("max_tokens", 16)
        too_long = len(prompt) + most > self.context
        if self.kind == "sglang" and (too_long or body.get("top_k") == 0):
            message = "Requested token count exceeds the model's maximum context length"
            return 400, {
                "object": "error",
                "message": message if too_long else "top_k",
                "code": 400,
            }
        with self._one_at_a_time:
            ids, reason = self.write(body, min(most, self.context - len(prompt)))
        keeps_stop = body.get(
            {"vllm": "include_stop_str_in_output", "sglang": "no_stop_trim"}.get(self.kind)
        )
        shown = ids[: -1 if ids[-1] in self._ends(body) and not keeps_stop else None]
        text = self.tokenizer.decode(
            shown, skip_special_tokens=body.get("skip_special_tokens", True)
        )
        for stop in body.get("stop", []):
            text = "".join(text.partition(stop)[: 2 if keeps_stop else 1])
        choice = {"index": 0, "text": text, "finish_reason": reason, "token_ids": None}
        if body.get("return_token_ids") and self.kind != "text":
            choice |= {"token_ids": ids, "prompt_token_ids": prompt}
        usage = {"prompt_tokens": len(prompt), "completion_tokens": len(ids)}
        answer = {"object": "text_completion", "choices": [choice], "usage": usage}
        if failure := self.fault(body, answer):
            return failure
        self.answered.append(body)
        return 200, answer

    @torch.inference_mode()
    def write(self, body, most):
        """The ids keep the end token, and a stop string's tokens."""
        ids, cache, chance = [], None, torch.Generator().manual_seed(body.get("seed", 0))
        while len(ids) < most:
            fresh = torch.tensor([ids[-1:] or body["prompt"]])
            output = self.model(fresh, past_key_values=cache)  # Its name in transformers 5.17.
            logits, cache = output.logits[0, -1], output.past_key_values
            if temperature := body.get("temperature", 1):
                logits = (logits / temperature).softmax(-1)
                ids.append(torch.multinomial(logits, 1, generator=chance).item())
            else:
                ids.append(logits.argmax().item())
            text = self.tokenizer.decode(ids)
            if ids[-1] in self._ends(body) or any(stop in text for stop in body.get("stop", [])):
                return ids, "stop"
        return ids, "length"

    def _ends(self, body):
        return {self.tokenizer.eos_token_id, *body.get("stop_token_ids", [])}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        listed = [{"id": name, "object": "model"} for name in self.server.names]
        self._answer("/v1/models", lambda: (200, {"object": "list", "data": listed}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._answer("/v1/completions", lambda: self.server.complete(body))

    def _answer(self, path, make):
        self.server.headers.append(dict(self.headers))
        given = self.headers["Authorization"]
        if self.server.key and given != f"Bearer {self.server.key}":
            status, body, *headers = 401, {"error": f"Unauthorized: {given}"}
        else:
            status, body, *headers = make() if self.path == path else (404, {"detail": "Not Found"})
        content = json.dumps(body).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            usual = [("Content-Type", "application/json"), ("Content-Length", len(content))]
            for header in [*usual, *headers]:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def running(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def serving(*arguments, **keys):
    return running(StandIn(*arguments, **keys))
