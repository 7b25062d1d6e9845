/* Simulates an and-inverter graph in many runs at once, for esterel/formal/lockstep.py.

   A value takes `words` words, with one bit for each run. The nodes are false, the inputs, the latches and the gates,
   in that order, and a literal is twice a node's number, plus one if negated. */

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
  size_t inputs, latches, gates, words;
  uint32_t constraint;
  const uint32_t *nexts;  /* a literal for each latch */
  const uint32_t *fanins; /* two for each gate */
  const uint64_t *rows;   /* each has a value for every input, then the runs that take the instant */
  const uint32_t *order;  /* the row of each instant */
  uint64_t *values;       /* one for each node, then room for the next state */
  char *taken;            /* for each instant: did the first run take it? */
} esterel_aig;

#define WORD(literal, w) (values[(size_t)((literal) >> 1) * words + (w)] ^ -(uint64_t)((literal) & 1))

static inline void evaluate(const esterel_aig *aig, size_t words) {
  uint64_t *values = aig->values, *gate = values + (1 + aig->inputs + aig->latches) * words;
  const uint32_t *fanin = aig->fanins, *end = fanin + 2 * aig->gates;
  for (; fanin < end; fanin += 2, gate += words)
    for (size_t w = 0; w < words; w++) gate[w] = WORD(fanin[0], w) & WORD(fanin[1], w);
}

/* Runs from instant `now` up to `end`, but no further than one in which a watched literal holds in a `live` run. Gives
   the instant that comes next. `hits` has, for each watched literal, the runs in which it held in the last one. */
#ifdef _WIN32
__declspec(dllexport)
#else
__attribute__((visibility("default")))
#endif
size_t esterel_run_aig(const esterel_aig *aig, size_t now, size_t end, const uint32_t *watched, size_t count,
                       const uint64_t *live, uint64_t *hits) {
  const size_t words = aig->words, latches = aig->latches, input_words = aig->inputs * words;
  uint64_t *values = aig->values, *state = values + words + input_words, any_hit = 0;
  uint64_t *following = state + (latches + aig->gates) * words;
  for (; now < end && !any_hit; now++) {
    const uint64_t *row = aig->rows + aig->order[now] * (input_words + words);
    memcpy(values + words, row, input_words * sizeof *row);
    /* With a constant width, the compiler unrolls the inner loop. */
    if (words == 1) evaluate(aig, 1);
    else if (words == 4) evaluate(aig, 4);
    else evaluate(aig, words);
    for (size_t w = 0; w < words; w++) {
      const uint64_t moving = row[input_words + w] & WORD(aig->constraint, w);
      if (w == 0) aig->taken[now] = (char)(moving & 1);
      for (size_t n = 0; n < count; n++) any_hit |= hits[n * words + w] = WORD(watched[n], w) & moving & live[w];
      for (size_t n = 0; n < latches; n++)
        following[n * words + w] = (WORD(aig->nexts[n], w) & moving) | (state[n * words + w] & ~moving);
    }
    memcpy(state, following, latches * words * sizeof *state);
  }
  return now;
}
