# Chinese and 103 other languages. It downloads 700 MB once.
model:
  pretrained: google-bert/bert-base-multilingual-cased
  pretrained_layers: 6
  frozen_layers: 4
train: {minutes: 45, batch_size: 32, batch_tokens: 2048, validations: 4, precision: auto}
export: {tflite: false}
