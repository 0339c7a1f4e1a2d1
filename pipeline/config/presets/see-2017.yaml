# The Pointer-Generator at See et al.'s sizes and settings, with their late coverage phase.
data: {vectors: none}
vocabulary: {lossless: false, size: 50000, target_size: 50000, targets_only: false, min_rows: 1}
model:
  mechanism: pointer-generator
  embedding_size: 128
  decoder_size: 256
  head_size: 256
  encoder: lstm
  encoder_size: 512
  self_attention_layers: 0
  decoder: lstm
  bridge: final
  attention: additive
  attention_size: 512
  feeding: previous
  selective_read: none
  match_features: false
  token_features: false
  repeats: false
  coverage: true
  copy_scores: attention
  head_activation: linear
  head_reads_input: false
  generate: all
  spelling: false
  dropout: 0
  hide: 0
  selection_loss: 0
  language_loss: 0
train:
  batch_size: 16
  batch_tokens: 8000
  optimizer: adagrad
  learning_rate: 0.15
  warmup_steps: 0
  decay_from: 1
  clip_norm: 2
  label_smoothing: 0
  adversarial: false
  average: example
  coverage_from: 0.987
decode: {min_length: 35, max_length: 120}
