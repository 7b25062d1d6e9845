/* Runs many instances of a circuit at once. The generated text before this defines INPUTS, OUTPUTS and WIRES. */

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif
#define PER_BLOCK (64 / VECTOR_BYTES)
#define EXPORT __attribute__((visibility("default")))

typedef unsigned long long vector __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));

/* The generated text after this defines these. `row` is the distance between two ports or registers. */
__attribute__((always_inline)) static inline void react(vector *state, const vector *in, vector *out, long row, vector *wires);
static inline vector breaches(const vector *in, long row);

EXPORT long esterel_sliced_check(const void *inputs, long instants, long blocks) {
  const long row = blocks * PER_BLOCK;
  for (long instant = 0; instant < instants; instant++) {
    vector broken = {0};
    for (long v = 0; v < row; v++) broken |= breaches((const vector *)inputs + instant * INPUTS * row + v, row);
    for (int word = 0; word < VECTOR_BYTES / 8; word++)
      if (broken[word]) return instant;
  }
  return -1;
}

EXPORT void esterel_sliced_run(void *state, const void *inputs, void *outputs, long instants, long blocks) {
  static __thread vector wires[WIRES];
  const long row = blocks * PER_BLOCK;
  const vector *in = inputs;
  vector *out = outputs;
  if (blocks == 1) /* with a constant distance between rows, no register is spent on addresses */
    for (; instants--; in += INPUTS * PER_BLOCK, out += OUTPUTS * PER_BLOCK)
      for (long v = 0; v < PER_BLOCK; v++) react((vector *)state + v, in + v, out + v, PER_BLOCK, wires);
  else
    for (; instants--; in += INPUTS * row, out += OUTPUTS * row)
      for (long v = 0; v < row; v++) react((vector *)state + v, in + v, out + v, row, wires);
}
