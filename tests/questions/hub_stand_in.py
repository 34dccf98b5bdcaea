"""A server on the loopback that answers the few calls of the hub's API that a download makes."""

import hashlib
import json
import re
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit

ROUTE = re.compile(
    r"(?:/api)?/datasets/([^/]+/[^/]+)(?:/(revision|tree|resolve)/([^/]+)(?:/(.+))?)?"
)


@dataclass
class Repository:
    files: dict[str, bytes]
    commit: str = "a" * 40
    gated: bool = False
    failure: tuple[str, int, str] | None = None
    """The call that fails, with its status and message."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        route = ROUTE.fullmatch(unquote(urlsplit(self.path).path))
        name, call, revision, path = route.groups() if route else [None] * 4
        repository = self.server.repositories.get(name)
        if repository is None:
            return self.reply(404, {"X-Error-Code": "RepoNotFound"})
        if revision not in (None, "main", repository.commit):
            return self.reply(404, {"X-Error-Code": "RevisionNotFound"})
        if repository.failure and repository.failure[0] in (call, "any"):
            return self.reply(repository.failure[1], {"X-Error-Message": repository.failure[2]})
        if call == "tree":
            listing = [
                {"type": "file", "path": path, "size": len(data), "oid": blob_id(data)}
                for path, data in repository.files.items()
            ]
            return self.reply(200, {}, json.dumps(listing).encode())
        if call != "resolve":
            return self.reply(200, {}, json.dumps({"id": name, "sha": repository.commit}).encode())
        if repository.gated:
            return self.reply(403, {"X-Error-Code": "GatedRepo"})
        data = repository.files[path]
        return self.reply(200, {"X-Repo-Commit": repository.commit, "ETag": blob_id(data)}, data)

    do_HEAD = do_GET

    def reply(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def blob_id(data):
    return hashlib.sha1(data).hexdigest()
