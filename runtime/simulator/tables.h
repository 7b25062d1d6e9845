/* How a program is described to the script-driven simulator. Every list ends with an entry that has no name. */

enum { ESTEREL_BOOLEAN, ESTEREL_WHOLE, ESTEREL_FLOAT, ESTEREL_DOUBLE, ESTEREL_STRING, ESTEREL_ABSTRACT,
       ESTEREL_ENUM, ESTEREL_WIDE, ESTEREL_STRUCT, ESTEREL_ARRAY }; /* a slot points to one of the last three */

/* How the values given to one input are combined. Any number from 0 up is an operation of `esterel_host`. */
enum { ESTEREL_SINGLE = -7, ESTEREL_ADD, ESTEREL_MUL, ESTEREL_AND, ESTEREL_OR, ESTEREL_XOR, ESTEREL_EQUAL };

typedef struct {
  const char *name;
  long code;
} esterel_enumerator;

/* A field of a structure, or the first element of an array. */
typedef struct {
  const char *name;
  const struct esterel_type *type;
  size_t offset, bytes;
} esterel_member;

typedef struct esterel_type {
  const char *name;
  int kind;
  int width;
  unsigned long long below, above;     /* how far a whole type reaches on each side of zero */
  int size, to_text, check, from_text; /* the operations of `esterel_host` on an abstract type */
  const esterel_enumerator *enumerators;
  const esterel_member *members;
  size_t count, bytes; /* of its members or words, and of the whole */
} esterel_type;

typedef struct {
  const char *name;
  int bit;
  const esterel_type *type; /* null for a pure signal */
  int combine;
  int task; /* the one that returns by this signal, or -1 */
} esterel_signal;

typedef struct {
  const char *name, *signal;
  int references, arguments;
  const esterel_type *const *types;
} esterel_launch;

/* Indices of inputs, closed by -1. An exclusion allows one of them at most; otherwise the first implies the second. */
typedef struct {
  const char *name;
  int is_exclusion;
  const int *inputs;
} esterel_relation;

typedef struct {
  const char *message;
  const char *rest; /* if not null, the message goes on with the capacity of a string, and then this */
  const char *place;
} esterel_failure;

typedef struct {
  const char *name;
  size_t slots; /* enough for the inputs, the outputs, or the arguments of any task */
  const esterel_signal *inputs, *outputs;
  const esterel_launch *launches;
  const esterel_relation *relations;
  const esterel_failure *failures;
} esterel_program;

static const esterel_program *esterel_describe(void);
static size_t esterel_string_capacity(void); /* in bytes, by the user's STRLEN */
