"""An inference server writes the replies."""

import os
import ssl
from collections.abc import Callable, Sequence
from functools import cached_property
from multiprocessing.pool import ThreadPool
from queue import SimpleQueue
from threading import Event
from typing import Any

import openai
from pydantic import BaseModel, ValidationError

from roleprobe.engine.requests import Write
from roleprobe.engine.writing.completions import (
    Completion,
    Received,
    Vocabulary,
    received,
    request_body,
)
from roleprobe.errors import UserError
from roleprobe.models.settings import KEY_VARIABLE, Server

# With the client's waits, a server has about half a minute to come back.
RETRIES = 7
CONNECT_SECONDS = 30
# The client adds others from the environment, which are meant for OpenAI.
HEADERS = ("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent")
NO_COMPLETIONS = "`server.url` must be the address of its API, which mostly ends in /v1."


class Listed(BaseModel):
    id: str


class ModelList(BaseModel):
    data: list[Listed]


class ServerWriter:
    def __init__(self, server: Server, vocabulary: Vocabulary) -> None:
        self._server, self._vocabulary, self.capacity = server, vocabulary, server.requests
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise UserError(f"{KEY_VARIABLE} holds a character that no key has. Set it again.")
        # No proxy and no redirect: questions go to this URL alone.
        connection = openai.DefaultHttpxClient(
            trust_env=False,
            follow_redirects=False,
            verify=ssl.create_default_context(),
            event_hooks={"request": [self._set_headers]},
        )
        self._client = openai.OpenAI(
            base_url=server.url,
            api_key="unused",
            timeout=openai.Timeout(server.timeout_s, connect=CONNECT_SECONDS),
            max_retries=RETRIES,
            http_client=connection,
        )
        # Unlike an executor's threads, these do not hold up an interrupted process.
        self._threads = ThreadPool(self.capacity)
        self._ended: SimpleQueue[tuple[Write, Completion | Exception | None]] = SimpleQueue()
        self._under_way = 0
        self._has_failed = Event()

    def close(self) -> None:
        self._has_failed.set()
        self._threads.terminate()
        self._client.close()

    @cached_property
    def model(self) -> str:
        """Its name on the server."""
        client = self._client.with_options(max_retries=2, timeout=CONNECT_SECONDS)
        found = self._call(ModelList, lambda: client.get("/models", cast_to=object))
        names, wanted = [model.id for model in found.data], self._server.model
        if wanted in names or (wanted is None and len(names) == 1):
            return wanted or names[0]
        raise self._error(f"serves {names}. Set `server.model` to the one that is read.")

    def write(self, writes: Sequence[Write], finished: Callable[[Write, Received], None]) -> None:
        """Start these, and return once any reply has ended and been handed to `finished`.

        After a failure nothing more is started, but what is under way is still handed over.
        """
        for write in writes:
            self._threads.apply_async(self._ask, (write, request_body(write, self.model)))
            self._under_way += 1
        failure = None
        while self._under_way:
            write, outcome = self._ended.get()
            self._under_way -= 1
            try:
                if isinstance(outcome, Exception):
                    raise outcome
                if outcome:
                    finished(write, received(write, outcome, self._vocabulary))
            except UserError as error:
                self._has_failed.set()
                failure = failure or error
            if not self._has_failed.is_set():
                return
        if failure:
            raise failure

    def _ask(self, write: Write, body: dict[str, Any]) -> None:
        try:
            self._ended.put((write, None if self._has_failed.is_set() else self._complete(body)))
        except Exception as error:
            self._ended.put((write, error))

    def _complete(self, body: dict[str, Any]) -> Completion:
        for attempt in range(RETRIES):
            # Not `completions.create`, which takes milliseconds to check a prompt's every token.
            found = self._call(
                Completion, lambda: self._client.post("/completions", body=body, cast_to=object)
            )
            if not found.fault:
                return found
            if self._has_failed.wait(attempt / 2):
                break
        raise self._error(f"keeps failing: {found.fault}. See its log.")

    def _call(self, kind: Any, request: Callable[[], object]) -> Any:
        """The client has already retried what may pass."""
        try:
            return kind.model_validate(request())
        except openai.APITimeoutError:
            fault = "takes too long. Raise `server.timeout_s`, or lower `server.requests`."
        except openai.APIConnectionError as error:
            fault = f"cannot be reached ({error.__cause__}). Start it, or correct `server.url`."
        except (openai.AuthenticationError, openai.PermissionDeniedError):
            fault = f"refuses the key. Put its key in the environment variable {KEY_VARIABLE}."
        except openai.APIStatusError as error:
            said = " ".join(self._without_key(error.response.text).split())[:400]
            cure = NO_COMPLETIONS if error.status_code in (404, *range(300, 400)) else ""
            fault = f"answers with status {error.status_code}: {said} {cure}"
        except (ValidationError, ValueError):
            fault = f"does not answer as an OpenAI-compatible server does. {NO_COMPLETIONS}"
        raise self._error(fault)

    def _error(self, fault: str) -> UserError:
        message = f"The server at {self._server.url} {fault.strip()} Finished replies are kept."
        return UserError(self._without_key(message))

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text

    def _set_headers(self, request: Any) -> None:
        for name in set(request.headers) - set(HEADERS):
            del request.headers[name]
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
