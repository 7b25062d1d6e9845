/* The entry of a library. The generated text before this defines ESTEREL_ROW_WORDS and ESTEREL_OUTPUT_WORDS if the
   library has a program, and ESTEREL_BATCHES if that can run batches. The user's header comes after it, so its macros
   change nothing here. */

#ifdef __cplusplus
typedef bool esterel_flag;
#else
typedef unsigned char esterel_flag;
#endif

/* Only a library that calls a host or has probes reads this. Each machine has its own copy of the former, and a process
   runs only one of the latter. */
static esterel_context *esterel_current;

static inline void esterel_mark(int calling) {
  if (esterel_current) *(volatile int *)&esterel_current->calling = calling;
}

static inline void esterel_python(int object, esterel_slot *slots) { esterel_current->python(object, slots); }

static inline void esterel_note(int event, int number, const esterel_slot *value) {
  esterel_current->note(event, number, value);
}

static inline int esterel_note_whole(int event, int number, long long whole) {
  const esterel_slot value = {whole};
  return esterel_note(event, number, &value), 1;
}

#ifdef ESTEREL_ROW_WORDS
static inline size_t esterel_state_size(void); /* a machine starts with its state */
#endif

#ifdef ESTEREL_BATCHES
static inline uint32_t esterel_refuses(const uint32_t *present, const esterel_batch *batch, size_t instant);
static inline int esterel_instant(void *machine, const uint32_t *present, const esterel_batch *batch, size_t instant);

static inline uint32_t esterel_is_refused(const esterel_batch *batch, size_t instant) {
  const uint32_t *present = batch->present + instant * ESTEREL_ROW_WORDS;
  uint32_t refused = esterel_refuses(present, batch, instant);
  int word;
  for (word = 0; word < ESTEREL_ROW_WORDS; word++) refused |= present[word] & batch->forbidden[word];
  return refused;
}

/* Whole blocks are checked without a branch, so that the compiler can use vector instructions. */
__attribute__((noinline)) static size_t esterel_check_batch(const esterel_batch *batch) {
  enum { BLOCK = 256 };
  size_t instant, offset;
  for (instant = 0; instant + BLOCK <= batch->instants; instant += BLOCK) {
    uint32_t refused = 0;
    for (offset = 0; offset < BLOCK; offset++) refused |= esterel_is_refused(batch, instant + offset);
    if (refused) break;
  }
  while (instant < batch->instants && !esterel_is_refused(batch, instant)) instant++;
  return instant;
}

__attribute__((noinline)) static size_t esterel_run_batch(void *__restrict machine, esterel_context *context) {
  const esterel_batch batch = *context->batch; /* a copy, which no store can change */
  size_t instant;
  int status = context->status;
  for (instant = 0; instant < batch.instants; instant++) {
    status = esterel_instant(machine, batch.present + instant * ESTEREL_ROW_WORDS, &batch, instant);
    if (status < 0) break;
  }
  context->status = status;
  return instant;
}

static long long esterel_play(esterel_context *context, long long instants) {
  const esterel_slot *given = context->played;
  esterel_slot *answer = context->answers;
  uint32_t present[ESTEREL_ROW_WORDS] = {0}, emitted[ESTEREL_OUTPUT_WORDS], word, bits;
  long long instant;
  for (instant = 0; instant < instants && answer - context->answers < ESTEREL_ANSWER_SLOTS; instant++) {
    const esterel_slot *pair, *end = given + 1 + 2 * given->whole;
    for (pair = given + 1; pair < end; pair += 2) {
      present[pair->whole / 32] |= (uint32_t)1 << pair->whole % 32;
      context->inputs[pair->whole] = pair[1];
    }
    context->status = esterel_step(context->machine, present, context->inputs, emitted, context->outputs);
    if (context->status < 0) break;
    for (pair = given + 1; pair < end; pair += 2) present[pair->whole / 32] = 0;
    given = end;
    for (word = 0; word < ESTEREL_OUTPUT_WORDS; word++)
      for (bits = emitted[word]; bits; bits &= bits - 1, answer += 2) {
        answer->whole = 32 * word + (uint32_t)__builtin_ctz(bits);
        answer[1] = context->outputs[answer->whole];
      }
    context->ends[instant] = (uint32_t)((size_t)(answer - context->answers) * sizeof *answer);
  }
  return instant;
}
#endif

/* All that a library exports. `number` is that of a task or of an operation. */
#ifdef __cplusplus
extern "C"
#endif
__attribute__((visibility("default"))) long long esterel_perform(esterel_context *context, int command, long long number) {
  esterel_current = context;
  switch (command) {
#ifdef ESTEREL_ROW_WORDS
  case ESTEREL_MACHINE_SIZE:
    return (long long)esterel_machine_size();
  case ESTEREL_STATE_SIZE:
    return (long long)esterel_state_size();
  case ESTEREL_RESTART:
    esterel_restart(context->machine);
    break;
  case ESTEREL_STEP:
    return esterel_step(context->machine, context->present, context->inputs, context->emitted, context->outputs);
  case ESTEREL_TASK:
    return esterel_task(context->machine, (int)number, context->outputs);
  case ESTEREL_SET_RESULTS:
    esterel_set_results(context->machine, (int)number, context->outputs);
    break;
#endif
#ifdef ESTEREL_BATCHES
  case ESTEREL_CHECK_BATCH:
    return (long long)esterel_check_batch(context->batch);
  case ESTEREL_RUN_BATCH:
    return (long long)esterel_run_batch(context->machine, context);
  case ESTEREL_PLAY:
    return esterel_play(context, number);
#endif
  case ESTEREL_HOST:
    esterel_host((int)number, context->host);
    break;
  default:
    context->perform = esterel_perform;
    return context->player(context, command, number);
  }
  return 0;
}
