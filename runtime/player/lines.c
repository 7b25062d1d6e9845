/* Reads the instants of a line of a script or of vectors. One that is not plain, or may be wrong, is left to Python. */

typedef struct {
  text name;
  spelling type;
  long long exclusion_count, *exclusions, conclusion_count, *conclusions;
  bits64 given_in; /* the last instant that has been read with it */
} port;

/* Cells in a row. */
typedef struct {
  long long count, *ports; /* -1 stands for `tick` */
  char delimiter;          /* 0 for any number of blanks */
  char decimal_mark;       /* 0 if no fraction is plain */
} columns;

typedef struct {
  long long bit; /* -1 ends an instant */
  esterel_slot value; /* one that is pointed to has its offset in `pointed` here */
} item;

static port *inputs, *outputs;
static long long input_count, output_count;
static port **by_name; /* a hash table */
static size_t name_mask;
static bits64 instants_read, *excluded_in;
static text items, pointed; /* of the line */

static inline size_t hash_of(const char *name, size_t length) {
  size_t hash = 0;
  while (length--) hash = hash * 31 + (unsigned char)*name++;
  return (size_t)(hash * 0x9e3779b97f4a7c15u >> 32);
}

/* The entry that has this name, or else an empty one. */
static inline port **entry_of(const char *name, size_t length) {
  size_t n = hash_of(name, length);
  while (by_name[n & name_mask] && !equals(&by_name[n & name_mask]->name, name, length)) n++;
  return &by_name[n & name_mask];
}

static long long *next_numbers(long long *count) {
  long long *numbers = NEW(long long, *count = next_number()), n;
  for (n = 0; n < *count; n++) numbers[n] = next_number();
  return numbers;
}

static port *next_ports(long long *count) {
  port *ports = NEW(port, *count = next_number()), *each;
  for (each = ports; each < ports + *count; each++) {
    each->name = next_text(), each->type = next_spelling();
    each->exclusions = next_numbers(&each->exclusion_count);
    each->conclusions = next_numbers(&each->conclusion_count);
  }
  return ports;
}

static void next_interface(void) {
  port *each;
  inputs = next_ports(&input_count), outputs = next_ports(&output_count);
  excluded_in = NEW(bits64, next_number());
  for (name_mask = 1; name_mask < 4 * (size_t)input_count;) name_mask = 2 * name_mask + 1;
  by_name = NEW(port *, name_mask + 1);
  for (each = inputs; each < inputs + input_count; each++) *entry_of(each->name.bytes, each->name.length) = each;
}

static void next_columns(columns *table) {
  free(table->ports);
  table->ports = next_numbers(&table->count);
  table->delimiter = (char)next_number(), table->decimal_mark = (char)next_number();
}

static inline item *add_item(long long bit) {
  item *added = (item *)(void *)extend(&items, sizeof *added);
  added->bit = bit;
  return added;
}

/* Null if the input has come already, or breaks an exclusion. */
static inline item *add_input(port *input) {
  long long n;
  if (input->given_in == instants_read) return NULL;
  input->given_in = instants_read;
  for (n = 0; n < input->exclusion_count; n++) {
    if (excluded_in[input->exclusions[n]] == instants_read) return NULL;
    excluded_in[input->exclusions[n]] = instants_read;
  }
  return add_item(input - inputs);
}

static const char *read_item_value(const char *at, const spelling *type, item *added, char decimal_mark) {
  const size_t size = ((size_t)type->size + 15) / 16 * 16; /* which keeps the next one aligned */
  if (!size) return read_value(at, type, (char *)&added->value, decimal_mark);
  added->value.whole = (long long)pointed.length;
  return read_value(at, type, (char *)memset(extend(&pointed, size), 0, size), decimal_mark);
}

/* Of the instant whose items begin at this offset. Gives whether its implications hold. */
static int end_instant(size_t start) {
  const item *each = (item *)(void *)(items.bytes + start);
  long long n;
  for (; (const char *)each < items.bytes + items.length; each++)
    for (n = 0; n < inputs[each->bit].conclusion_count; n++)
      if (inputs[inputs[each->bit].conclusions[n]].given_in != instants_read) return 0;
  add_item(-1);
  return 1;
}

static const char *read_item(const char *at) {
  const char *const name = at;
  port *input;
  item *added;
  char opening;
  while (is_letter(*at) || is_digit(*at) || *at == '[' || *at == ']' || *at == '.') at++;
  if (!(input = *entry_of(name, (size_t)(at - name))) || !(added = add_input(input))) return NULL;
  if (!input->type.leaf_count) return at;
  at = past_blanks(at);
  if ((opening = *at++) != '(' && opening != '=') return NULL;
  if (!(at = read_item_value(past_blanks(at), &input->type, added, '.'))) return NULL;
  if (opening == '=') return *at == ' ' || *at == ',' || *at == ';' ? at : NULL;
  at = past_blanks(at);
  return *at == ')' ? at + 1 : NULL;
}

static int read_commands(const char *at) {
  while (*(at = past_blanks(at)) != '\n' && *at != '%') {
    const size_t start = items.length;
    int has_commas = -1; /* not known yet */
    for (instants_read++; *at != ';'; at = past_blanks(at + has_commas)) {
      if (!(at = read_item(at))) return 0;
      if (*(at = past_blanks(at)) == ';') break;
      if (has_commas == (*at != ',')) return 0;
      has_commas = *at == ',';
      if (has_commas && *past_blanks(at + 1) == ';') return 0;
    }
    if (!end_instant(start)) return 0;
    at++;
  }
  return 1;
}

static inline int ends_cell(const char *at, const columns *table) {
  return *at == '\n' || *at == (table->delimiter ? table->delimiter : ' ');
}

static const char *read_cell(const char *at, const columns *table, port *input) {
  const int is_bit = (*at == '0' || *at == '1') && ends_cell(at + 1, table);
  item *added;
  if (ends_cell(at, table)) return table->delimiter && table->delimiter != ' ' ? at : NULL;
  if (*at == '-' && ends_cell(at + 1, table)) return at + 1;
  if (!input || !input->type.leaf_count) return is_bit && (!input || *at == '0' || add_input(input)) ? at + 1 : NULL;
  if (!(added = add_input(input))) return NULL;
  if (is_structure(&input->type)) {
    at = *at == '"' ? read_item_value(at + 1, &input->type, added, '.') : NULL;
    return at && *at == '"' ? at + 1 : NULL;
  }
  if (input->type.leaves->kind == BOOLEAN && is_bit) return added->value.whole = *at - '0', at + 1;
  return read_item_value(at, &input->type, added, table->decimal_mark);
}

static int read_row(const char *at, const columns *table) {
  const char *const start = at;
  long long n;
  for (; *at != '\n'; at++) /* these may make it a remark or a command, or change how it is split */
    if (*at == '!' || *at == '#' || *at == '%' || (*at == '\t' && table->delimiter != '\t')) return 0;
  if (at - start < table->count) return 0; /* it is empty */
  for (instants_read++, at = start, n = 0; n < table->count; n++) {
    if (n && *at++ == '\n') return 0;
    if (!table->delimiter) at = past_blanks(at);
    at = read_cell(at, table, table->ports[n] < 0 ? NULL : &inputs[table->ports[n]]);
    if (!at || !ends_cell(at, table)) return 0;
  }
  return *(table->delimiter ? at : past_blanks(at)) == '\n' && end_instant(0);
}
