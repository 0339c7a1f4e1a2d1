from keras_copy.data import streaming


def test_a_text_counts_towards_its_batch_only_as_far_as_the_model_reads(monkeypatch):
    monkeypatch.setattr(streaming, "BATCHES_AT_ONCE", 1)

    def batch_sizes(tokens):
        return list(streaming.in_batches_of_text(lambda x: [len(x)] * len(x), texts, tokens))

    texts = ["a" * 10_000] * 4
    assert batch_sizes(tokens=100) == [4] * 4
    assert batch_sizes(tokens=1000) == [2] * 4
