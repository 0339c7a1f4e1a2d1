# English, on a small BERT. It downloads 90 MB once.
model: {pretrained: sentence-transformers/all-MiniLM-L6-v2}
train: {minutes: 45, batch_size: 32, batch_tokens: 2048, validations: 6, precision: auto}
