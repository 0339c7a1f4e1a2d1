# English, on a small BERT. Needs the extra `pretrained`, and downloads 90 MB once.
model:
  pretrained: sentence-transformers/all-MiniLM-L6-v2
  pretrained_dropout: 0.1
  dropout: 0.25
train:
  minutes: 45
  batch_size: 32
  batch_tokens: 2048
  learning_rate: 0.004
  pretrained_learning_rate: 0.00007
  validations: 6
  precision: auto
