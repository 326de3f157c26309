"""Runs the `case_` functions of one module, and prints each one's failure, or "", as JSON."""

import contextlib
import faulthandler
import gc
import http.server
import importlib
import io
import json
import sys
import threading
import traceback

from simlab.live.exchange import Exchange, HttpResponse
from simlab.live.virtual import runtime
from simlab.live.virtual.runtime import now


class Pages(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.visits += 1
        self.send_response(200)
        self.send_header("content-length", "4")
        self.end_headers()
        self.wfile.write(b"real")

    def log_message(self, *arguments):
        pass


# Every client points here, so that a patch that fails can reach nothing else.
server = http.server.HTTPServer(("127.0.0.1", 0), Pages)
server.visits = 0
ADDRESS = server.server_address
URL = f"http://127.0.0.1:{server.server_port}"


def run(function, handler=lambda request: None, seed=0, horizon_s=10_000):
    return runtime.run(function, seed, horizon_s, handler)


def value_of(function, handler=lambda request: None, seed=0):
    ending = run(function, handler, seed)
    assert (ending.kind, ending.reusable) == ("returned", True), ending.detail
    return ending.value


class Provider:
    """Plays its replies in turn, the last one for ever, and logs what the client does."""

    def __init__(self, *replies):
        self.replies, self.requests, self.closes, self.sent_at = replies, [], [], []

    def __call__(self, request):
        reply = self.replies[min(len(self.requests), len(self.replies) - 1)]
        self.requests.append(request)
        self.sent_at.append(now())
        return reply(request, lambda completed: self.closes.append((now(), completed)))


def whole(body, after_s=1, status=200, headers=(), drops=False):
    headers = {"content-type": "application/json", **dict(headers)}
    response = HttpResponse(status, headers, json.dumps(body).encode())
    return lambda _, close: Exchange(response, now() + after_s, now() + after_s, close, [], drops)


def streamed(chunks, gap_s=1, linger_s=0, drops=False):
    def reply(request, close):
        timed = [(now() + 1 + gap_s * index, data) for index, data in enumerate(chunks, 1)]
        response = HttpResponse(200, {"content-type": "text/event-stream"})
        return Exchange(response, now() + 1, timed[-1][0] + linger_s, close, timed, drops)

    return reply


def failure_of(case):
    with contextlib.redirect_stderr(io.StringIO()) as noise:
        try:
            case()
            gc.collect()
        except Exception:
            return traceback.format_exc() + noise.getvalue()
    return noise.getvalue()


def main(name):
    faulthandler.dump_traceback_later(240, exit=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    is_open = name == "allowed"
    runtime.install(["127.0.0.1"] if is_open else [], allow_subprocess=is_open)
    sys.modules["harness"] = sys.modules[__name__]
    members = vars(importlib.import_module(name))
    gc.freeze()
    cases = {key[5:]: case for key, case in members.items() if key.startswith("case_")}
    print(json.dumps({key: failure_of(case) for key, case in cases.items()}))


if __name__ == "__main__":
    main(sys.argv[1])
