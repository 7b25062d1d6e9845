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

enum { ESTEREL_WAVEFORM_BYTES = 1 << 20 }; /* in `waveform`. The player keeps back what does not fit */
enum { ESTEREL_COMMANDS, ESTEREL_ECHOED_COMMANDS, ESTEREL_ROWS };
enum { ESTEREL_PLAYED, ESTEREL_NOT_PLAIN, ESTEREL_FULL, ESTEREL_FAILED, ESTEREL_UNCHECKED, ESTEREL_REFUSED };

/* What the player (player/) is given and gives. */
typedef struct {
  const char *text, *recorded, *printed; /* lines, each with its end; `text` may also be a description */
  char *waveform;
  size_t text_length, recorded_length, printed_length, waveform_length;
  long long line, instant, played; /* where it is, and how many instants are over */
  char *reached;                   /* a flag for each marked statement */
  /* With these, Python ends the waveform if the host has ended the player's process. */
  long long instants_shown;
  int is_reset, is_reacting;
} esterel_playback;

/* The buffers that the functions of binding.h are given. */
typedef struct esterel_context {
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
  long long (*perform)(struct esterel_context *, int, long long); /* the library's own entry, for the player */
  long long (*player)(struct esterel_context *, int, long long);
  void (*note)(int event, int number, const esterel_slot *value); /* the player's ear for probes */
  esterel_playback playback;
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
  /* The player does these. */
  ESTEREL_DESCRIBE,       /* reads the description of the program, once */
  ESTEREL_ARRANGE,        /* reads that of the lines */
  ESTEREL_PLAY_TEXT,      /* `number` is the form of the lines; gives why it has stopped */
  ESTEREL_RECORD_INSTANT, /* of one that it has not run itself; `number` says whether that has failed */
  ESTEREL_RECORD_RESET,
  ESTEREL_RECORD_END,
  /* A worker does these itself. */
  ESTEREL_MAP,     /* maps `number` bytes of the shared memory, and gives their address */
  ESTEREL_LOAD,    /* loads the library whose path is at `source`, as the player if `number` is 1; gives null or a complaint */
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
