"""A stand-in for an OpenAI-compatible server, on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ChatServer(ThreadingHTTPServer):
    """`reply` gets a request's body. It returns the content, a choice, or (status, text),
    with a dict of headers as a third."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.reply = lambda body: body["messages"][-1]["content"].upper()
        self.requests, self.keys = [], set()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    @property
    def sources(self):
        return [body["messages"][-1]["content"] for body in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.keys.add(self.headers["Authorization"])
        reply = self.server.reply(body)
        if not isinstance(reply, tuple):
            choice = reply if isinstance(reply, dict) else {"message": {"content": reply}}
            reply = 200, json.dumps({"choices": [{"finish_reason": "stop", **choice}]})
        self.send_response(reply[0])
        self.send_header("Content-Type", "application/json")
        for header in dict(*reply[2:] or [{"Retry-After-Ms": "1"}]).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(reply[1].encode())

    def log_message(self, *_):
        pass
