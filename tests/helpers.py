import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from socket import create_server

from sesame_ros.cli import main

# Boxes in the first desk frame, as x, y, width, height. Model-labelled.
DESK = {
    "mug": (443, 290, 46, 63),
    "keyboard": (203, 256, 184, 55),
    "near can": (44, 257, 42, 63),
    "far can": (419, 131, 19, 41),
    "tape": (537, 293, 72, 55),
    "telephone": (420, 218, 92, 78),
}


def sesame(*arguments):
    """Run a command in this process, and return its exit status."""
    return main([str(argument) for argument in arguments])


def in_two_processes(*arguments):
    with create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command = [sys.executable, *launcher, f"--master-port={port}", *map(str, arguments)]
    subprocess.run(command, check=True, timeout=600)


def iou(one, other):
    return ((one & other).sum() + 1e-9) / ((one | other).sum() + 1e-9)


def box_iou(one, other):
    """Of two boxes given as x, y, width, height."""
    across, down = (
        max(min(one[k] + one[k + 2], other[k] + other[k + 2]) - max(one[k], other[k]), 0)
        for k in (0, 1)
    )
    return across * down / (one[2] * one[3] + other[2] * other[3] - across * down)


@contextmanager
def chat_server(reply):
    """An OpenAI-style endpoint.

    `reply` takes the content. It gives text, an HTTP status, or a status and the error's text.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append({"path": self.path, "key": self.headers["Authorization"], **body})
            said = reply(body["messages"][0]["content"])
            status, text = {str: (200, said), int: (said, "failed"), tuple: said}[type(said)]
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            good, bad = {"choices": [{"message": {"content": text}}]}, {"error": {"message": text}}
            self.wfile.write(json.dumps(good if status == 200 else bad).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1", requests
        server.shutdown()


def evaluate(data, out, model, *flags):
    """`sesame eval` on the split that the tiny model has learned: its exit status and scores."""
    fixed = ["--device", "cpu", "--precision", "float32", "--split", "train"]
    status = sesame("eval", data, "--out", out, "--model", model, *fixed, *flags)
    path = out / "metrics.json"
    return status, json.loads(path.read_text()) if path.exists() else None


def comparable(scores):
    names = ("queries", "errors", "see", "ciou", "giou", "correction_hit", "sentence_similarity")
    return {name: round(scores[name], 2) for name in (*names, "calibration_error")}
