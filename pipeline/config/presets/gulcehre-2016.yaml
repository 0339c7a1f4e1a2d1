# The Pointer Softmax after Gulcehre et al.: attention is the location softmax.
data: {vectors: none}
vocabulary: {lossless: false, target_size: 2000}
model:
  mechanism: pointer-softmax
  embedding_size: 100
  encoder_size: 400
  self_attention_layers: 0
  decoder_size: 200
  bridge: final
  attention: additive
  attention_size: 200
  feeding: current
  selective_read: none
  match_features: false
  token_features: false
  repeats: false
  copy_scores: attention
  head_size: 200
  head_activation: tanh
  head_reads_input: false
  generate: all
  dropout: 0.25
  hide: 0
  selection_loss: 0
  language_loss: 0
train:
  optimizer: adamw
  learning_rate: 0.001
  weight_decay: 0.05
  label_smoothing: 0
  adversarial: false
