# Two thirds of the default width and less dropout, for budgets of a few minutes.
model:
  embedding_size: 64
  encoder_size: 128
  decoder_size: 128
  attention_size: 64
  head_size: 128
  dropout: 0.1
train: {learning_rate: 0.008}
