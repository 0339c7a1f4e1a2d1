# OpenNMT-py's recurrent model with copy attention, at the sizes that the speed benchmark uses.
data: {vectors: none}
vocabulary: {lossless: false, size: 5004, target_size: 5000, targets_only: false}
model:
  mechanism: pointer-generator
  embedding_size: 128
  encoder_size: 256
  decoder_size: 256
  encoder: lstm
  self_attention_layers: 0
  decoder: lstm
  bridge: identity
  attention: additive
  attention_size: 256
  feeding: output
  selective_read: none
  match_features: false
  token_features: false
  repeats: false
  copy_scores: attention
  head_size: 0
  generate: all
  spelling: false
  dropout: 0.2
  hide: 0
  selection_loss: 0
  language_loss: 0
train:
  optimizer: adamw
  learning_rate: 0.002
  weight_decay: 0
  clip_norm: 2
  batch_tokens: 100000
  label_smoothing: 0
  adversarial: false
