# Convex hulls of point sets, from the geometry of each candidate.
task: hull
points: {size: 32, layers: 1}
model:
  mechanism: pointer
  encoder: transformer
  encoder_size: 32
  decoder_size: 32
  attention_size: 16
  head_size: 32
  head_activation: tanh
  head_reads_input: false
  selective_read: none
  dropout: 0
train:
  batch_size: 64
  learning_rate: 0.004
  weight_decay: 0
  decay_from: 0.2
  label_smoothing: 0
decode: {beam: 4, length_penalty: 0}
