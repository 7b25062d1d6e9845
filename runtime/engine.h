/* What Python shares with a library (engine.c), and with the process that runs one (worker.c). cffi reads this too. */

/* Many instants: a row of words for each, and for each valued signal an array with an element for each. */
typedef struct {
  size_t instants;
  const uint32_t *present;
  const uint32_t *forbidden; /* one row: the bits that no instant may have */
  const uint32_t *forced;    /* one row: the bits that every instant is given */
  void *const *inputs;
  uint32_t *emitted;
  void *const *outputs;
} esterel_batch;

enum { ESTEREL_ANSWER_SLOTS = 1 << 16 }; /* `answers` has this many, and then enough for one more instant */

/* The buffers that the functions of binding.h are given. */
typedef struct {
  void *machine;
  uint32_t *present, *emitted;
  esterel_slot *inputs, *outputs; /* `outputs` also serves for tasks */
  esterel_slot *host;
  const esterel_batch *batch;
  const esterel_slot *played; /* see ESTEREL_PLAY */
  esterel_slot *answers;
  uint32_t *ends;
  void (*python)(int object, esterel_slot *slots); /* stands in for the user's C, with the slots of `esterel_host` */
  int status;                                      /* what `esterel_step` gives for the last instant of a batch or a play */
  int calling; /* n during a call of the host's n-th object, counted from 1, and -n after it */
} esterel_context;

enum {
  /* Each of these calls the function of the same name. */
  ESTEREL_MACHINE_SIZE,
  ESTEREL_STATE_SIZE,
  ESTEREL_RESTART,
  ESTEREL_STEP,
  ESTEREL_TASK,
  ESTEREL_SET_RESULTS,
  ESTEREL_HOST,
  /* These give the number of instants before the first that is refused, or that fails. */
  ESTEREL_CHECK_BATCH,
  ESTEREL_RUN_BATCH,
  /* Runs `number` instants, fewer if one fails or `answers` is full, and gives how many. In `played`, each is a count
     and then that many pairs of an input's bit and its value. `answers` gets such pairs for the outputs, without the
     counts, and `ends` the byte at which each instant's pairs end. */
  ESTEREL_PLAY,
  /* A worker does these itself. */
  ESTEREL_MAP,     /* maps `number` bytes of the shared memory, and gives their address */
  ESTEREL_LOAD,    /* loads the library whose path is at `source`, and gives null or the address of a complaint */
  ESTEREL_MEASURE, /* gives the length of the string at `source` */
  ESTEREL_COPY     /* copies `number` bytes from `source` to `target` */
};

/* The start of the memory that Python shares with a worker. */
typedef struct {
  int turn, command;
  long long number, result;
  const char *source;
  char *target;
  struct {
    int naps, backoff;
  } sides[2];
  esterel_context context;
} esterel_channel;
