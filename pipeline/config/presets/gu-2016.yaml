# CopyNet as Gu et al. describe it, at the sizes of their rule task.
data: {vectors: none}
vocabulary: {lossless: false}
model:
  mechanism: copynet
  embedding_size: 150
  encoder_size: 600
  self_attention_layers: 0
  decoder_size: 300
  bridge: final
  attention: additive
  attention_size: 300
  feeding: current
  selective_read: scores
  match_features: false
  token_features: false
  repeats: false
  copy_scores: tanh
  head_size: 0
  generate: all
  dropout: 0
  hide: 0
  selection_loss: 0
  language_loss: 0
train:
  optimizer: adamw
  batch_size: 20
  learning_rate: 0.001
  weight_decay: 0
  average: example
  label_smoothing: 0
  adversarial: false
decode: {beam: 10}
