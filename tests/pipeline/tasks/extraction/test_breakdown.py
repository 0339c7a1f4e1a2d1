import json

import pytest

from pipeline.reports.examples import Example
from pipeline.reports.pages import _TEMPLATES
from pipeline.tasks.extraction.breakdown import break_down, mistakes
from pipeline.tasks.extraction.task import Extraction
from serving.runtime.prediction import Prediction, Token


def call(name, **arguments):
    return json.dumps({"name": name, "arguments": arguments})


def test_scores_by_tool_and_by_field_and_mistakes():
    found = break_down(
        rows := [
            ("a", call("play", song="Help"), call("play", album="Help")),
            ("b", call("play", song="Rain"), call("play", album="Rain", room="hall")),
            ("c", call("play", song="Girl"), call("play", song="Girl")),
            ("d", call("play", song="Taxman", room="den"), call("play", song="Tax")),
            ("e", call("call", who=["Al", "Bo"]), call("play", song="Al")),
            ("f", call("call", who=["Cy"]), '{"name": "call"'),
        ]
    )
    assert found.tools == [
        ("play", 4, 100, 25, pytest.approx(100 * 2 * 5 / (9 + 9))),
        ("call", 2, 0, 0, 0),
    ]
    fields = {field.name: field[1:] for field in found.fields}
    assert fields["arguments.song"] == pytest.approx((4, 100 / 3, 25, 200 / 7))
    assert fields["arguments.who[]"] == (3, None, 0, 0)
    assert [[*mistakes(*row)] for row in rows] == [
        ["arguments.song taken for arguments.album"],
        ["arguments.song taken for arguments.album", "arguments.room is not wanted"],
        [],
        ["arguments.room is missing", "arguments.song has a wrong value"],
        ["call taken for play"],
        ["not JSON"],
    ]


def test_the_pages_show_tools_fields_and_values_as_text():
    views, output = _TEMPLATES.get_template("json_views.html").module, call("<i>", **{"<i>": "<i>"})
    scores = views.json_scores(break_down([("<i>", call("<i>", to="<i>"), output)]))
    fields = views.json_fields("<i>", Prediction('["<i>"]', 0, False, (Token("<i>", 1, (0, 3)),)))
    assert "arguments.&lt;i&gt;" in scores and "0 to 3" in fields
    assert "<i>" not in scores + fields


def test_records_have_no_tools_and_text_has_no_breakdown():
    assert break_down([("Al is 3", '{"name": "Al", "age": 3}', "{}")]).tools == []
    examples = [Example("Al is 3", "Al: 3", Prediction("{}", 0, False, ()), 0)]
    assert "breakdown" not in Extraction("free").report_part(examples)
