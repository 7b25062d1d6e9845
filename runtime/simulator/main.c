/* Checks each command against the program's interface, runs it, and prints the reaction. */

static struct {
  void *machine;
  int stopped;
  esterel_text *tasks; /* how each task was when it last started */
} esterel_run;

/* The inputs of one instant. */
typedef struct {
  uint32_t *present;
  esterel_slot *values;
  esterel_slot **results; /* by input */
} esterel_instant;

static int esterel_has(const uint32_t *words, const esterel_signal *signal) {
  return words[signal->bit / 32] >> signal->bit % 32 & 1;
}

/* Reports a command that is skipped, and gives 0. */
static int esterel_refuse(const char *format, ...) {
  va_list arguments;
  fflush(stdout);
  fputs("*** Error: ", stderr);
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fprintf(stderr, "\n%s:%lu: the command is skipped\n", esterel_script.name, esterel_script.number);
  return 0;
}

static unsigned long long esterel_bitwise(const esterel_signal *signal, unsigned long long a, unsigned long long b) {
  return signal->combine == ESTEREL_AND ? a & b : signal->combine == ESTEREL_OR ? a | b : a ^ b;
}

static esterel_slot esterel_combine(const esterel_signal *signal, esterel_slot left, esterel_slot right) {
  const esterel_type *type = signal->type;
  unsigned long long a = (unsigned long long)left.whole, b = (unsigned long long)right.whole;
  esterel_slot slots[3];
  if (signal->combine >= 0) {
    slots[0].pointer = type->kind == ESTEREL_ABSTRACT || type->bytes ? esterel_borrow_value(type) : NULL;
    slots[1] = left;
    slots[2] = right;
    esterel_host(signal->combine, slots);
    if (type->kind == ESTEREL_STRING) { /* the host may use its buffer again */
      const char *text = (const char *)slots[0].pointer;
      slots[0].pointer = strcpy((char *)esterel_borrow(strlen(text) + 1), text);
    }
  } else if (type->kind == ESTEREL_WIDE) {
    unsigned long long *words = (unsigned long long *)left.pointer, *others = (unsigned long long *)right.pointer;
    size_t index;
    for (index = 0; index < type->count; index++) words[index] = esterel_bitwise(signal, words[index], others[index]);
    return left;
  } else if (signal->combine == ESTEREL_AND || signal->combine == ESTEREL_OR || signal->combine == ESTEREL_XOR) {
    slots[0].whole = (long long)esterel_bitwise(signal, a, b);
  } else if (signal->combine == ESTEREL_EQUAL) {
    slots[0].whole = left.whole == right.whole;
  } else if (type->kind == ESTEREL_WHOLE) {
    unsigned long long top = 1ull << (type->width - 1), half = type->below ? top : 0;
    unsigned long long exact = signal->combine == ESTEREL_ADD ? a + b : a * b;
    slots[0].whole = (long long)(((exact + half) & (2 * top - 1)) - half);
  } else {
    slots[0].real = signal->combine == ESTEREL_ADD ? left.real + right.real : left.real * right.real;
    if (type->kind == ESTEREL_FLOAT) slots[0].real = (float)slots[0].real;
  }
  return slots[0];
}

static int esterel_admit_results(const esterel_item *item, const esterel_signal *signal, esterel_slot **results) {
  const esterel_launch *launch = signal->task < 0 ? NULL : &esterel_describe()->launches[signal->task];
  int count = launch ? launch->references : 0, index;
  if (item->result_count != count)
    return esterel_refuse("signal %s should return %d value%s", item->name, count, count == 1 ? "" : "s");
  if (count) *results = (esterel_slot *)esterel_borrow((size_t)count * sizeof(esterel_slot));
  for (index = 0; index < count; index++)
    if (!esterel_parse_value(launch->types[index], item->results[2 * index].text, *results + index))
      return esterel_refuse("each result of %s should have a value of type %s", item->name, launch->types[index]->name);
  return 1;
}

static int esterel_admit(const esterel_item *item, esterel_instant *instant) {
  const esterel_signal *signal = esterel_describe()->inputs;
  esterel_slot value = {0};
  int again;
  while (signal->name && strcmp(signal->name, item->name)) signal++;
  if (!signal->name) return esterel_refuse("not an input : %s", item->name);
  again = esterel_has(instant->present, signal);
  if (!signal->type && item->value) return esterel_refuse("pure signal %s should have no value", item->name);
  if (again && signal->combine == ESTEREL_SINGLE && (item->value || !signal->type))
    return esterel_refuse("single signal input more than once: %s", item->name);
  if (signal->type && !(item->value && esterel_parse_value(signal->type, item->value, &value)))
    return esterel_refuse("signal %s should have a value of type %s", item->name, signal->type->name);
  instant->values[signal->bit] = again ? esterel_combine(signal, instant->values[signal->bit], value) : value;
  instant->present[signal->bit / 32] |= (uint32_t)1 << signal->bit % 32;
  return esterel_admit_results(item, signal, &instant->results[signal->bit]);
}

static int esterel_obeys_relations(const uint32_t *present) {
  const esterel_signal *inputs = esterel_describe()->inputs;
  const esterel_relation *relation;
  for (relation = esterel_describe()->relations; relation->name; relation++) {
    const int *index = relation->inputs;
    const char *first = NULL;
    if (!relation->is_exclusion && esterel_has(present, inputs + index[0]) && !esterel_has(present, inputs + index[1]))
      return esterel_refuse("implication violated: %s", relation->name);
    for (; relation->is_exclusion && *index >= 0; index++) {
      if (!esterel_has(present, inputs + *index)) continue;
      if (first) return esterel_refuse("exclusion violated: %s # %s", first, inputs[*index].name);
      first = inputs[*index].name;
    }
  }
  return 1;
}

static void esterel_describe_task(esterel_text *text, const esterel_launch *launch, const esterel_slot *values) {
  int index, total = launch->references + launch->arguments;
  text->length = 0;
  esterel_add(text, launch->name);
  esterel_add(text, " (");
  for (index = 0; index <= total; index++) {
    if (index == launch->references) esterel_add(text, ") (");
    if (index == total) break;
    if (index && index != launch->references) esterel_add(text, ",");
    esterel_add_value(text, launch->types[index], values[index]);
  }
  esterel_add(text, ") return ");
  esterel_add(text, launch->signal);
}

/* A task that is killed and started at once is listed as killed with its old values. */
static void esterel_print_tasks(esterel_slot *values) {
  static const char *const titles[] = {"Started", "Suspended", "Killed"};
  static const int flags[] = {ESTEREL_STARTED, ESTEREL_SUSPENDED, ESTEREL_KILLED};
  const esterel_launch *launches = esterel_describe()->launches;
  esterel_text lists[3] = {{NULL, 0, 0}, {NULL, 0, 0}, {NULL, 0, 0}};
  int counts[3] = {0, 0, 0}, task, event;
  for (task = 0; launches[task].name; task++) {
    int events = esterel_task(esterel_run.machine, task, values);
    for (event = 2; event >= 0; event--) {
      if (!(events & flags[event])) continue;
      if (flags[event] == ESTEREL_STARTED) esterel_describe_task(&esterel_run.tasks[task], &launches[task], values);
      esterel_add(&lists[event], esterel_run.tasks[task].bytes);
      esterel_add(&lists[event], "\n");
      counts[event]++;
    }
  }
  for (event = 0; event < 3; event++) {
    printf("--- %s: %d\n%s", titles[event], counts[event], counts[event] ? lists[event].bytes : "");
    free(lists[event].bytes);
  }
}

static void esterel_print_outputs(const uint32_t *emitted, const esterel_slot *values) {
  static esterel_text line;
  const esterel_signal *signal;
  line.length = 0;
  esterel_add(&line, "--- Output: ");
  for (signal = esterel_describe()->outputs; signal->name; signal++) {
    if (!esterel_has(emitted, signal)) continue;
    esterel_add(&line, signal->name);
    if (signal->type) {
      esterel_add(&line, "(");
      esterel_add_value(&line, signal->type, values[signal->bit]);
    }
    esterel_add(&line, signal->type ? ") " : " ");
  }
  puts(line.bytes);
}

static void esterel_run_instant(const esterel_item *item) {
  const esterel_program *program = esterel_describe();
  const esterel_signal *signal;
  size_t row = (program->slots / 32 + 1) * sizeof(uint32_t), slots = program->slots * sizeof(esterel_slot);
  uint32_t *emitted = (uint32_t *)esterel_borrow(row);
  esterel_slot *outputs = (esterel_slot *)esterel_borrow(slots);
  esterel_instant instant;
  int status;
  instant.present = (uint32_t *)esterel_borrow(row);
  instant.values = (esterel_slot *)esterel_borrow(slots);
  instant.results = (esterel_slot **)esterel_borrow(program->slots * sizeof(esterel_slot *));
  for (; item->name; item++)
    if (!esterel_admit(item, &instant)) return;
  if (!esterel_obeys_relations(instant.present)) return;
  for (signal = program->inputs; signal->name; signal++)
    if (instant.results[signal->bit])
      esterel_set_results(esterel_run.machine, signal->task, instant.results[signal->bit]);
  status = esterel_step(esterel_run.machine, instant.present, instant.values, emitted, outputs);
  if (status < 0) {
    const esterel_failure *failure = &program->failures[-status - 1];
    fflush(stdout);
    fprintf(stderr, "*** Error: %s", failure->message);
    if (failure->rest) fprintf(stderr, "%lu%s", (unsigned long)esterel_string_capacity(), failure->rest);
    fprintf(stderr, "\n%s: the reaction is abandoned here\n", failure->place);
    esterel_run.stopped = 1;
    return;
  }
  esterel_print_outputs(emitted, outputs);
  if (program->launches->name) esterel_print_tasks(outputs);
}

static void esterel_run_command(const esterel_token *token, size_t tokens) {
  const esterel_item *items = esterel_parse_items(token, tokens);
  int is_command = token->kind == '!' && token[1].kind == ESTEREL_NAME;
  if (is_command && strcmp(token[1].text, "reset")) {
    esterel_refuse("unknown command: !%s", token[1].text);
  } else if (is_command && token[2].kind == ';') {
    esterel_restart(esterel_run.machine);
    esterel_run.stopped = 0;
    printf("--- Automaton %s reset\n", esterel_describe()->name);
  } else if (!items) {
    esterel_refuse("syntax error");
  } else if (esterel_run.stopped) {
    fflush(stdout);
    fputs("*** Error: no input until reset (see previous errors)\n", stderr);
  } else {
    esterel_run_instant(items);
  }
}

#define ESTEREL_MAX_TIMES 1000000000000ull
enum { ESTEREL_MAX_DEPTH = 100 };

/* Goes through the repetition that starts here, and gives the token after it, or null for a syntax error. Its commands
   are run and counted in `ran`, or only checked if that is null. */
static const esterel_token *esterel_repeat(const esterel_token *start, int depth, unsigned long long *ran) {
  const esterel_token *token;
  const char *digit = start->text;
  unsigned long long times = 0, before = ran ? *ran : 0;
  if (start->kind != ESTEREL_LITERAL || start[1].kind != '*' || start[2].kind != '{') return NULL;
  for (; *digit >= '0' && *digit <= '9' && times <= ESTEREL_MAX_TIMES; digit++)
    times = 10 * times + (unsigned)(*digit - '0');
  if (*digit || digit == start->text || times > ESTEREL_MAX_TIMES || depth == ESTEREL_MAX_DEPTH) return NULL;
  if (!times) ran = NULL;
  do {
    for (token = start + 3; token && token->kind != '}';) {
      size_t length = 0, kept = esterel_scratch_count;
      while (!strchr(";{}", token[length].kind)) length++;
      if (token[length++].kind != ';') {
        token = token[length - 1].kind == '{' ? esterel_repeat(token, depth + 1, ran) : NULL;
        continue;
      }
      if (ran) {
        esterel_run_command(token, length);
        ++*ran;
      } else if (!esterel_parse_items(token, length)) {
        if (length != 3 || token->kind != '!' || token[1].kind != ESTEREL_NAME || strcmp(token[1].text, "reset"))
          return NULL;
      }
      esterel_release(kept);
      token += length;
    }
  } while (ran && *ran != before && --times);
  return token ? token + 1 : NULL;
}

static void esterel_obey(void) {
  unsigned long long ran = 0;
  if (esterel_script.tokens[esterel_script.count - 1].kind == ';')
    esterel_run_command(esterel_script.tokens, esterel_script.count);
  else if (esterel_repeat(esterel_script.tokens, 0, NULL))
    esterel_repeat(esterel_script.tokens, 0, &ran);
  else
    esterel_refuse("syntax error");
}

int main(int count, char **arguments) {
  size_t tasks = 0;
  if (count > 2 || (count == 2 && arguments[1][0] == '-')) {
    fprintf(stderr, "usage: %s [SCRIPT]\n", arguments[0]);
    return 2;
  }
  esterel_script.name = count == 2 ? arguments[1] : "<stdin>";
  esterel_script.file = count == 2 ? fopen(arguments[1], "rb") : stdin;
  esterel_script.is_terminal = count < 2 && ESTEREL_IS_TERMINAL;
  while (esterel_describe()->launches[tasks].name) tasks++;
  esterel_run.tasks = (esterel_text *)esterel_zeroed(tasks * sizeof(esterel_text));
  esterel_run.machine = esterel_zeroed(esterel_machine_size());
  esterel_restart(esterel_run.machine);
  while (esterel_script.file && esterel_read_command()) esterel_obey();
  if (!esterel_script.file || ferror(esterel_script.file)) {
    fputs("*** Error: cannot read ", stderr);
    perror(esterel_script.name);
    return 2;
  }
  if (esterel_script.count) esterel_refuse("syntax error: the last command has no `;`");
  return 0;
}
