import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorflow_serving.apis.predict_pb2 import PredictRequest

from serving.server.refusal import Refusal
from serving.server.request_size import check_json_values, check_protobuf_fields

TEXT = st.text('"\\,:[{a茶', max_size=6)
JSON = st.recursive(
    TEXT | st.integers(),
    lambda inner: st.lists(inner, min_size=1) | st.dictionaries(TEXT, inner, min_size=1),
    max_leaves=8,
)


def parts(value):
    """How many values and keys lie inside `value`."""
    if isinstance(value, dict):
        return sum(2 + parts(inner) for inner in value.values())
    return sum(1 + parts(inner) for inner in value) if isinstance(value, list) else 0


@settings(deadline=None, derandomize=True, database=None)
@given(JSON, st.booleans())
def test_json_is_counted_as_the_parser_sees_it(value, escaped):
    text, count = json.dumps([value], ensure_ascii=escaped), parts([value])
    check_json_values(text, count)
    with pytest.raises(Refusal, match=f"has {count} JSON values"):
        check_json_values(text, count - 1)


@pytest.mark.parametrize(
    ("tensor", "fields"),
    [
        ({"string_val": [b"\x12\x00" * 100] * 50}, 50),  # Text that looks like fields is text.
        ({"dtype": 1, "float_val": [0.5] * 999}, 2),
        ({"tensor_shape": {"dim": [{"size": 300}] * 50}}, 101),
        ({"variant_val": [{"tensors": [{}] * 50}]}, 51),
    ],
)
def test_protobuf_fields_are_counted_at_every_depth(tensor, fields):
    message = PredictRequest(inputs={"source": tensor}).SerializeToString()
    fields += 3  # The map's entry, its key and its value.
    check_protobuf_fields(message, PredictRequest.DESCRIPTOR, fields)
    with pytest.raises(Refusal, match="fields"):
        check_protobuf_fields(message, PredictRequest.DESCRIPTOR, fields - 1)
