"""A pretrained BERT under the encoder: its files, its tokenizer and its layers."""
