import random

import numpy as np

from keras_copy.text.vocabulary.neighbours import learn_vectors


def test_words_that_stand_in_the_same_places_get_the_nearest_vectors():
    fly, to, on, cities, days = 4, 5, 6, range(7, 12), range(12, 17)
    draw = random.Random(0)
    texts = [[fly, to, draw.choice(cities), on, draw.choice(days)] for _ in range(200)]
    vectors = learn_vectors(texts, words=20, width=8)
    assert sorted(vectors) == list(range(4, 17))
    for group in (cities, days):
        for word in group:
            nearest = sorted(vectors, key=lambda other: -np.dot(vectors[word], vectors[other]))
            assert set(nearest[:5]) == set(group)
    assert learn_vectors([[]], words=20, width=8) == {}
