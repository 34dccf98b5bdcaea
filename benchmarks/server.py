"""Long traces from a stand-in server: our share of the time, what is run twice, and memory.

The server takes as long as one that writes 5,000 tokens a second, and computes nothing.
"""

import json
import multiprocessing
import resource
import time
from argparse import Namespace
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

TOKENS_A_SECOND, REQUESTS = 5000, 256


class Paced(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.answer({"data": [{"id": "paced"}]})

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        count = min(body["max_tokens"], self.server.trace_tokens)
        ids = np.random.default_rng(body["prompt"]).integers(300, 1000, count).tolist()
        is_whole = count < body["max_tokens"]
        ids[-1] = 3 if is_whole else ids[-1]
        time.sleep(count * self.server.seconds_a_token)
        choice = {"text": "word " * count, "token_ids": ids, "prompt_token_ids": body["prompt"]}
        choice["finish_reason"] = "stop" if is_whole else "length"
        usage = {"prompt_tokens": len(body["prompt"]), "completion_tokens": count}
        self.answer({"choices": [choice], "usage": usage})

    def answer(self, body: dict) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_) -> None:
        pass


class PacedServer(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, trace_tokens: int, seconds_a_token: float) -> None:
        super().__init__(("127.0.0.1", 0), Paced)
        self.trace_tokens, self.seconds_a_token = trace_tokens, seconds_a_token

    def __enter__(self) -> str:
        self._process = multiprocessing.get_context("fork").Process(target=self.serve_forever)
        self._process.start()
        return f"http://127.0.0.1:{self.server_port}/v1"

    def __exit__(self, *_) -> None:
        self._process.kill()
        self.server_close()


def written(folder: Path, url: str, questions: int, tokens: int):
    """A runner with the ladder's roles, for which the server has written; and the clocks."""
    from benchmarks.random_llama import TINY, made_up_items, random_llama
    from roleprobe.engine.settings import Extraction
    from roleprobe.extraction.question_runner import QuestionRunner
    from roleprobe.extraction.serving import write_replies
    from roleprobe.models.settings import Server
    from roleprobe.prompts.settings import Prompts, RoleSet

    generator = {"reasoning_tokens": tokens, "temperature": 0.6, "forced_choice": True}
    prompts = Prompts.model_validate({"generator": generator, "verifier": {"prefill": ""}})
    loader, items = random_llama(TINY, folder), made_up_items(questions)
    _, started = loader.tokenizer, clocks()
    reading = ([1, 2], ["before_answer"], Extraction(cache=folder))
    runner = QuestionRunner(loader, RoleSet.of(prompts, ladder=True), items, *reading)
    write_replies(runner, items, Server(url=url, requests=REQUESTS), can_read=False)
    return runner, clocks() - started


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def share(questions: int, tokens: int) -> None:
    import openai

    with TemporaryDirectory() as scratch, PacedServer(tokens, REQUESTS / TOKENS_A_SECOND) as url:
        runner, ours = written(Path(scratch), url, questions, tokens)
        generator = runner.role_set.roles[0]
        prompts = [runner.responder.prompt(generator, item.question) for item in runner.items]
        started = clocks()
        connection = openai.DefaultHttpxClient(trust_env=False)
        client = openai.OpenAI(base_url=url, api_key="none", http_client=connection)

        def ask(prompt) -> None:
            client.completions.create(model="paced", prompt=prompt.tokens, max_tokens=tokens + 1)

        with ThreadPoolExecutor(REQUESTS) as pool:
            list(pool.map(ask, prompts))
        bare = clocks() - started
    print(f"{questions} traces of {tokens} tokens, in seconds by the wall and of the processor")
    print(f"roleprobe {ours[0]:.1f}, {ours[1]:.1f}; a bare client {bare[0]:.1f}, {bare[1]:.1f}")
    print(f"our share of the time: {1 - bare[0] / ours[0]:.1%}", flush=True)


def reading(questions: int, tokens: int) -> str:
    import torch

    from roleprobe.engine.requests import shared_length

    torch.set_num_threads(1)
    with TemporaryDirectory() as scratch, PacedServer(tokens, 0) as url:
        runner, _ = written(Path(scratch), url, questions, tokens)
        distinct, started = 0, time.process_time()
        for rows in runner.rows():
            texts = sorted(row.columns["token_ids"] for own in rows.values() for row in own)
            pairs = zip([(), *texts], texts, strict=False)
            distinct += sum(len(text) - shared_length(last, text) for last, text in pairs)
    return (
        f"{questions} traces of {tokens} tokens: {time.process_time() - started:.0f} s, "
        f"{runner.request_runner.tokens_run} tokens run, {distinct} distinct within a question, "
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6:.0f} MB at most"
    )


def main(_: Namespace) -> None:
    share(512, 2000)
    for questions in (10, 100):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            print(fresh.submit(reading, questions, 4000).result(), flush=True)
