# A very small text model, to try a file or a deployment in seconds.
data: {vectors: none}
text: {max_source_tokens: 100, max_target_tokens: 40}
model:
  embedding_size: 32
  encoder_size: 64
  self_attention_layers: 0
  decoder_size: 64
  attention_size: 32
  head_size: 64
  dropout: 0.1
train: {minutes: 0.5, batch_size: 32, learning_rate: 0.01, validations: 2}
evaluate: {dev_rows: 200}
