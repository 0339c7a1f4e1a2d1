# A vocabulary for each side, and the Pointer Softmax. Add `--set data.dictionary=FILE`.
data: {vectors: none}
vocabulary: {shared: false}
model: {mechanism: pointer-softmax, hide: 0.05}
