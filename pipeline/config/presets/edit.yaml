# Grammar, spelling, punctuation, spacing and clean-up, where the target is mostly the source.
text: {editing: true, max_target_tokens: 400}
