"""The REST contract. Also runs on TensorFlow Serving if it is here."""

import base64
import json
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
import pytest

from serving.server.rest_api import write_outputs


def call(server, path, body=None):
    data = body if body is None or isinstance(body, bytes) else json.dumps(body)
    with closing(HTTPConnection(server.rest_address, timeout=60)) as connection:
        connection.request("GET" if body is None else "POST", f"/v1/models/{path}", data)
        response = connection.getresponse()
        return response.status, json.load(response)


BINARY = {"b64": base64.b64encode("茶".encode()).decode()}


@pytest.mark.parametrize(
    "rows", [["a", "茶"], [{"source": "a"}, {"source": "茶"}], ["a", BINARY]], ids=str
)
def test_rows(server, rows):
    expected = [{"text": "A!", "score": -1}, {"text": "茶!", "score": -3}]
    assert call(server, "copy:predict", {"instances": rows}) == (200, {"predictions": expected})


@pytest.mark.parametrize("columns", [["a", "bc"], {"source": ["a", "bc"]}], ids=str)
def test_columns(server, columns):
    expected = {"text": ["A!", "BC!"], "score": [-1, -2]}
    assert call(server, "copy:predict", {"inputs": columns}) == (200, {"outputs": expected})


def test_a_float_has_its_shortest_spelling():
    scores = np.float32([[0.1, -1.2345678e-20, -np.inf]])
    assert write_outputs({"x": scores}, False) == {"outputs": [[0.1, -1.2345678e-20, -np.inf]]}


def test_a_lone_output_has_no_name(server):
    _, reply = call(server, "copy:predict", {"signature_name": "about", "instances": [""]})
    assert json.loads(reply["predictions"][0])["task"] == "text"


@pytest.mark.parametrize("path", ["copy/versions/1:predict", "copy/labels/old:predict"])
def test_a_version_can_be_chosen(server, path):
    assert call(server, path, {"inputs": ["a"]})[1]["outputs"]["text"] == ["A?"]


def test_numbers_in_both_layouts(points_server):
    points = [[3, 0], [1.5, 0], [2, 0]]
    rows = {"instances": [{"points": points, "count": 3}]}
    columns = {"inputs": {"points": [points], "count": [3]}}
    assert call(points_server, "copy:predict", rows)[1]["predictions"][0]["indices"] == [2, 3, 1]
    assert call(points_server, "copy:predict", columns)[1]["outputs"]["indices"] == [[2, 3, 1]]
    for row in [
        {"points": points, "count": 2.5},
        {"points": points, "count": 2**40},
        {"points": [[3, 0], [1]], "count": 2},
        {"points": points},
        points,
    ]:
        assert call(points_server, "copy:predict", {"instances": [row]})[0] == 400


def test_status_and_metadata(server):
    ok = {"error_code": "OK", "error_message": ""}
    expected = {"model_version_status": [{"version": "2", "state": "AVAILABLE", "status": ok}]}
    assert call(server, "copy/versions/2") == (200, expected)
    _, reply = call(server, "copy/metadata")
    assert reply["model_spec"] == {"name": "copy", "signature_name": "", "version": "2"}
    signatures = reply["metadata"]["signature_def"]["signature_def"]
    assert signatures["serving_default"]["inputs"]["source"]["dtype"] == "DT_STRING"


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("other:predict", {"instances": ["a"]}, 404),
        ("copy/versions/9:predict", {"instances": ["a"]}, 404),
        ("other", None, 404),
        ("copy:predict", None, 400),
        ("copy:guess", {"instances": ["a"]}, 400),
        ("copy:predict", b"{not json", 400),
        ("copy:predict", ["a"], 400),
        ("copy:predict", {}, 400),
        ("copy:predict", b'{"inputs": ["\xff"]}', 400),
        ("copy:predict", {"inputs": [["a"]]}, 400),
        ("copy:predict", {"inputs": [["a"], "b"]}, 400),
        ("copy:predict", {"instances": []}, 400),
        ("copy:predict", {"instances": ["a"], "inputs": ["a"]}, 400),
        ("copy:predict", {"instances": [1]}, 400),
        ("copy:predict", {"instances": [{"text": "a"}]}, 400),
        ("copy:predict", {"instances": ["poison"]}, 400),
        ("copy:predict", {"inputs": "a scalar"}, 400),
        ("copy:predict", {"instances": ["a"], "signature_name": "other"}, 400),
        ("copy:predict", {"instances": ["a"], "signature_name": 1}, 400),
    ],
)
def test_errors(server, path, body, status):
    found, reply = call(server, path, body)
    assert (found, list(reply)) == (status, ["error"])
