import tensorflow as tf

from keras_copy.tasks.extraction.field_tagging import FieldTagging, next_values, source_tags
from keras_copy.text.tokens.tokenizer import Shape

SOURCE = ["city", "new", "york", "for", "4", ","]
IDS = {word: 4 + n for n, word in enumerate([*SOURCE, '"', ":", "{", "}", "seats", "town"])}


def values_of(target):
    words = target.split()
    inputs = {
        "target_words": tf.constant([[IDS[word] for word in words]]),
        "source_shapes": tf.constant([[Shape.NUMBER if w == "4" else Shape.LOWER for w in SOURCE]]),
    }
    found = tf.constant([[SOURCE.index(word) if word in SOURCE else -1 for word in words]])
    positions = FieldTagging(IDS['"'], IDS[":"]).in_values(found, inputs)
    return positions, source_tags(inputs["target_words"], positions, len(SOURCE)).numpy()[0]


def test_only_values_are_tagged_and_looked_for():
    positions, tags = values_of('{ " city " : " new york " , " seats " : 4 }')
    assert positions.numpy()[0].tolist() == [*[-1] * 6, 1, 2, *[-1] * 6, 4, -1]
    assert next_values(positions).numpy()[0].tolist() == [*[1] * 6, -1, -1, *[4] * 6, -1, -1]
    assert (tags > 0).tolist() == [False, True, True, False, True, False]
    assert tags[1] == tags[2] + 1 != tags[4]


def test_a_tag_follows_the_key_and_not_the_value():
    city, other, town = (
        values_of(f'{{ " {key} " : " {value} " }}')[1].max()
        for key, value in [("city", "new"), ("city", "york"), ("town", "new")]
    )
    assert city == other != town
