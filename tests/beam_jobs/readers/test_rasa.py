"""Rasa's YAML."""

import json

import pytest

from beam_jobs.readers import read_pairs
from keras_copy.errors import InputError

NLU = """version: "3.1"
nlu:
- intent: no
  examples: |
    - not now
- synonym: New York
  examples: |
    - NYC
- intent: fly
  examples: |
    - from [NYC](city:New York) to [北京](city)
    - to [Rome]{"entity": "city", "role": "goal", "value": "Roma"} [sic]
    - to [Rome](city
    to Rome
- intent: ring
  examples:
  - text: |
      ring [Ann](who)
    metadata: {mood: calm}
"""


def test_examples_become_calls(write, tmp_path):
    write("data/nlu.yml", NLU)
    write("data/rules.yml", "rules:\n- rule: greet\n")
    *rows, unclosed, undashed, last = read_pairs(str(tmp_path / "data"))
    assert [(x.line, x.source, *json.loads(x.targets[0]).values()) for x in (*rows, last)] == [
        (5, "not now", "no", {}),
        (11, "from NYC to 北京", "fly", {"city": ["NYC", "北京"]}),
        (12, "to Rome [sic]", "fly", {"city_goal": "Rome"}),
        (17, "ring Ann", "ring", {"who": "Ann"}),
    ]
    assert last.targets[0].spans == {("arguments", "who"): (5, 8)}
    assert [(x.line, x.reason) for x in (unclosed, undashed)] == [
        (13, "invalid example"),
        (14, "invalid example"),
    ]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (BOMB + "nlu: *a9", "aliases stand for over"),
        ("nlu: " + "[" * 100_000, "nested more than"),
        ("nlu:\n- intent: a\n examples: b", "line 3: invalid YAML"),
        (NLU + NLU, "line 21: 'nlu' is repeated"),
        ("- source: a\n  target: b\n", "no list `nlu`"),
    ],
    ids=range(5),
)
def test_other_yaml_is_refused(write, pairs, content, cause):
    with pytest.raises(InputError, match=cause):
        pairs(write("a.yml", content))
