# Vinyals et al.'s Pointer Network: LSTMs over bare coordinates. For hulls, unless `task` is set.
task: hull
points: {features: coordinates, order: given}
vocabulary: {lossless: false}
model:
  mechanism: pointer
  embedding_size: 32
  encoder: lstm
  encoder_size: 256
  self_attention_layers: 0
  decoder: lstm
  decoder_size: 256
  bridge: identity
  attention: additive
  attention_size: 256
  head_size: 0
  selective_read: none
  repeats: false
  dropout: 0
train:
  optimizer: adamw
  batch_size: 128
  batch_tokens: 16384
  learning_rate: 0.002
  weight_decay: 0
  clip_norm: 2
  label_smoothing: 0
decode: {beam: 10, length_penalty: 0}
