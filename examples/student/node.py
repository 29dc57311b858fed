"""A Bully node to start from. Run it in the place of member 3 with:

    hustings demo --textbook --replace 3 -- python3 examples/student/node.py

docs/student.md describes the messages and the variables.
"""

import json
import os
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.request import urlopen

ID = int(os.environ["HUSTINGS_ID"])
PEERS = {int(peer): url for peer, url in json.loads(os.environ["HUSTINGS_PEERS"]).items()}
HIGHER = [peer for peer in PEERS if peer > ID]
LOWER = [peer for peer in PEERS if peer < ID]


class Node:
    """One member. It has a single timer, whose name says what it waits for."""

    def __init__(self) -> None:
        self.term = int(os.environ["HUSTINGS_TERM"])
        self.leader: int | None = None
        self.wait("START")

    def wait(self, timer: str) -> None:
        self.timer = timer
        self.due = time.monotonic() + int(os.environ[f"HUSTINGS_{timer}_MS"]) / 1000

    def send(self, kind: str, peers: list[int]) -> None:
        body = json.dumps({"type": kind, "from": ID, "term": self.term}).encode()
        for peer in peers:
            urlopen(f"{PEERS[peer]}/message", body).close()

    def elect(self, term: int) -> None:
        """Takes part in the election numbered `term`."""
        self.term = max(self.term, term)
        if self.timer in ("OK", "COORDINATOR"):
            return
        self.leader = None
        self.send("ELECTION", HIGHER)
        self.wait("OK")
        if not HIGHER:
            self.win()

    def win(self) -> None:
        self.leader = ID
        self.send("COORDINATOR", LOWER)
        self.wait("HEARTBEAT")

    def on_message(self, kind: str, sender: int, term: int) -> None:
        if kind == "ELECTION":
            self.send("OK", [sender])
            if term > self.term:
                self.elect(term)
            elif self.leader == ID:
                self.send("COORDINATOR", [sender])
        elif kind == "OK":
            self.term = max(self.term, term)
            if self.timer == "OK":
                self.wait("COORDINATOR")
        elif sender > ID and term >= self.term:
            self.leader, self.term = sender, term
            self.wait("TIMEOUT")
        elif sender < ID and term >= self.term and self.timer != "TIMEOUT":
            self.elect(term + 1)  # A lower member acts as coordinator: bully it out.

    def on_timer(self) -> None:
        if self.timer == "OK":
            self.win()
        elif self.timer == "HEARTBEAT":
            self.send("HEARTBEAT", list(PEERS))
            self.wait("HEARTBEAT")
        else:
            self.timer = ""
            self.elect(self.term + 1)


node = Node()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.answer({"leader": node.leader, "term": node.term})

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/election":
            node.elect(node.term + 1)
        else:
            node.on_message(body["type"], body["from"], body["term"])
        self.answer({})

    def answer(self, body: object) -> None:
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


def main() -> None:
    server = HTTPServer(("127.0.0.1", int(os.environ["HUSTINGS_PORT"])), Handler)
    if os.environ["HUSTINGS_RECOVERED"] == "1":
        node.elect(node.term + 1)
    while True:
        server.timeout = max(node.due - time.monotonic(), 0)
        server.handle_request()
        if time.monotonic() >= node.due:
            node.on_timer()


if __name__ == "__main__":
    main()
