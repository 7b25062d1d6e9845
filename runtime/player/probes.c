/* Follows the probes of simulate/probes.py, and writes the changes of a waveform as simulate/waveform.py does. */

enum { REACHED, OPENED, RAN, CLOSED, INITIAL, PRESENT, TAKEN_BACK }; /* the events of a probe */

/* Of some local signals, of a weak suspension, or the time for which control rests at a labelled pause. */
typedef struct {
  long long first, end; /* its signals */
  text wire;            /* of a pause: the identifier and the end of the line */
  char is_open, was_open, is_visible, shown;
  char is_new, has_run, is_taken_back; /* in this instant */
} scope;

typedef struct {
  text wire;
  spelling type; /* what comes `before` a leaf is here the end of its line */
  text unknown, carried, carried_before, emitted, shown_value;
  char is_output, is_present, shown;
  const scope *within;
} watched;

static watched *signals;
static scope *scopes;
static long long signal_count, scope_count, *input_signals, *output_signals, *newly_reached, new_count;
static bits64 *touched, *touched_before; /* masks of signals */
static text reset_line, changes;

static inline void touch(long long signal) { touched[signal / 64] |= (bits64)1 << signal % 64; }

static void next_probes(void) {
  long long n, count;
  newly_reached = NEW(long long, next_number());
  signals = NEW(watched, signal_count = next_number());
  touched = NEW(bits64, signal_count / 64 + 1), touched_before = NEW(bits64, signal_count / 64 + 1);
  for (n = 0; n < signal_count; touch(n++)) {
    signals[n].wire = next_text(), signals[n].type = next_spelling(), signals[n].unknown = next_text();
    signals[n].is_output = (char)next_number();
    put_text(&signals[n].carried, &signals[n].unknown);
  }
  scopes = NEW(scope, scope_count = next_number());
  for (n = 0; n < scope_count; n++) {
    scopes[n].first = next_number(), scopes[n].end = next_number(), scopes[n].wire = next_text();
    for (count = scopes[n].first; count < scopes[n].end; count++) signals[count].within = &scopes[n];
  }
  input_signals = next_numbers(&count), output_signals = next_numbers(&count);
  reset_line = next_text();
}

static void put_binary(text *to, const bits64 *words, long long width) {
  long long last = (width - 1) / 64, bit;
  bits64 top = words[last] & ~(bits64)0 >> (63 - (width - 1) % 64);
  char *digit;
  while (!top && last) top = words[--last];
  bit = 64 * last + 63 - __builtin_clzll(top | 1);
  for (digit = extend(to, (size_t)bit + 1); bit >= 0; bit--) *digit++ = (char)('0' + (words[bit / 64] >> bit % 64 & 1));
}

static void put_escaped(text *to, const char *string) {
  const int is_x = !strcmp(string, "x"); /* a plain x is undefined */
  for (; *string; string++) {
    const unsigned char byte = (unsigned char)*string;
    if (byte > ' ' && byte < 127 && byte != '%' && byte != '\\' && !is_x) put_char(to, *string);
    else put_char(to, '%'), put_char(to, "0123456789ABCDEF"[byte / 16]), put_char(to, "0123456789ABCDEF"[byte % 16]);
  }
}

static void spell_lines(text *to, const spelling *type, const esterel_slot *slot) {
  const leaf *part;
  to->length = 0;
  for (part = type->leaves; part < type->leaves + type->leaf_count; part++) {
    const char *at = bytes_of(type, slot) + part->offset;
    if (part->kind == FLOAT || part->kind == DOUBLE) {
      put_real(to, "r%.16g", load_real(part, at));
    } else if (part->kind == STRING || part->kind == NAMED || part->kind == ABSTRACT) {
      if (part->kind != STRING) at = part->kind == NAMED ? name_of(part, at)->bytes : text_by_the_host(part, at);
      put_char(to, 's'), put_escaped(to, at);
    } else {
      const bits64 number = part->kind == WIDE ? 0 : load_whole(part, at);
      if (part->before.bytes[0] == ' ') put_char(to, 'b'); /* a lone bit stands next to its identifier */
      put_binary(to, part->kind == WIDE ? (const bits64 *)at : &number, part->width);
    }
    put_text(to, &part->before);
  }
}

static inline void assign(text *to, const text *from) {
  to->length = 0;
  if (from->length) put_text(to, from);
}

static void note(int event, int number, const esterel_slot *value) {
  watched *signal;
  long long n;
  switch (event) {
  case REACHED:
    if (!context->playback.reached[number]) context->playback.reached[number] = 1, newly_reached[new_count++] = number;
    break;
  case OPENED:
    scopes[number].is_open = scopes[number].is_new = 1, scopes[number].is_taken_back = 0;
    for (n = scopes[number].first; n < scopes[number].end; touch(n++)) assign(&signals[n].carried, &signals[n].unknown);
    break;
  case RAN:
    scopes[number].has_run = 1;
    break;
  case CLOSED:
    for (n = number; n < value->whole; n++) scopes[n].is_open = 0;
    break;
  case TAKEN_BACK:
    for (n = number + 1; n < value->whole; n++)
      scopes[n].is_open = scopes[n].was_open && !scopes[number].is_new, scopes[n].is_taken_back = 1;
    break;
  default:
    touch(number), signal = &signals[number];
    signal->is_present |= event == PRESENT;
    if (!signal->type.leaf_count) break;
    spell_lines(&signal->carried, &signal->type, value);
    if (event == PRESENT) assign(&signal->emitted, &signal->carried); /* a later incarnation does not hide this */
  }
}

static void note_ports(const uint32_t *mask, const esterel_slot *slots, const long long *numbers, long long count) {
  long long word, bit;
  uint32_t bits;
  for (word = 0; 32 * word < count; word++)
    for (bits = mask[word]; bits; bits &= bits - 1) {
      bit = 32 * word + __builtin_ctz(bits);
      if (!signals[numbers[bit]].is_present) note(PRESENT, (int)numbers[bit], &slots[bit]);
    }
}

static inline void show_wire(const text *wire, char *shown, char status) {
  if (wire->length && *shown != status) put_char(&changes, *shown = status), put_text(&changes, wire);
}

static inline void show_value(watched *signal, const text *value) {
  if (value->length && !equals(&signal->shown_value, value->bytes, value->length))
    assign(&signal->shown_value, value), put_text(&changes, value);
}

#define FOR_EACH_TOUCHED(signal)                                                                                       \
  for (word = 0; word <= signal_count / 64; word++)                                                                    \
    for (bits = touched[word] | touched_before[word]; bits && (signal = &signals[64 * word + __builtin_ctzll(bits)]);  \
         bits &= bits - 1)

/* The probes of an instant that has failed cannot be trusted, so only its inputs are known. */
static void show_instant(int has_failed) {
  watched *signal;
  scope *each;
  long long n, word;
  bits64 bits;
  for (n = 0; has_failed && n < signal_count; touch(n++)) signals[n].is_present = 0;
  if (!has_failed) note_ports(context->emitted, context->outputs, output_signals, output_count);
  note_ports(context->present, context->inputs, input_signals, input_count);
  for (each = scopes; each < scopes + scope_count; each++) {
    const char is_visible = each->is_open | each->has_run;
    for (n = each->first; is_visible != each->is_visible && n < each->end;) touch(n++);
    each->is_visible = is_visible, each->has_run = 0;
  }
  FOR_EACH_TOUCHED(signal) {
    const char absence = signal->within && !signal->within->is_visible ? 'z' : '0';
    const int is_unknown = has_failed && (signal->within || signal->is_output);
    show_wire(&signal->wire, &signal->shown, signal->is_present ? '1' : is_unknown ? 'x' : absence);
  }
  for (each = scopes; each < scopes + scope_count; each++)
    show_wire(&each->wire, &each->shown, each->was_open ? '1' : '0');
  FOR_EACH_TOUCHED(signal) {
    const int is_unknown = signal->within ? has_failed || !signal->within->is_visible : has_failed && signal->is_output;
    show_value(signal, signal->is_present ? &signal->emitted : is_unknown ? &signal->unknown : &signal->carried);
    signal->is_present = 0;
    if (signal->within && signal->within->is_taken_back) assign(&signal->carried, &signal->carried_before);
    else if (signal->within) assign(&signal->carried_before, &signal->carried);
  }
  for (each = scopes; each < scopes + scope_count; each++)
    each->was_open = each->is_open, each->is_new = each->is_taken_back = 0;
  for (word = 0; word <= signal_count / 64; word++) touched_before[word] = touched[word], touched[word] = 0;
}

static void hand_over_changes(void) {
  esterel_playback *playback = &context->playback;
  const size_t room = ESTEREL_WAVEFORM_BYTES - playback->waveform_length;
  const size_t length = changes.length < room ? changes.length : room;
  if (!length) return;
  memcpy(playback->waveform + playback->waveform_length, changes.bytes, length);
  playback->waveform_length += length;
  memmove(changes.bytes, changes.bytes + length, changes.length -= length);
}

static void begin_changes(void) {
  const bits64 time = (bits64)context->playback.instants_shown;
  if (time) put_char(&changes, '#'), put_decimal(&changes, time), put_char(&changes, '\n');
  else put_string(&changes, "#0\n$dumpvars\n");
}

static void record_instant(int has_failed) {
  esterel_playback *playback = &context->playback;
  const size_t start = changes.length;
  size_t empty;
  while (has_failed && new_count) playback->reached[newly_reached[--new_count]] = 0;
  new_count = 0;
  if (!playback->waveform) return;
  begin_changes(), empty = changes.length;
  if (playback->is_reset) put_text(&changes, &reset_line), playback->is_reset = 0;
  show_instant(has_failed);
  if (!playback->instants_shown++) put_string(&changes, "$end\n");
  if (changes.length == empty) changes.length = start;
  hand_over_changes();
}

static void record_reset(void) {
  esterel_playback *playback = &context->playback;
  long long n;
  playback->is_reset = playback->instants_shown > 0;
  for (n = 0; n < signal_count; touch(n++)) assign(&signals[n].carried, &signals[n].unknown);
  for (n = 0; n < scope_count; n++) scopes[n].is_open = scopes[n].was_open = 0;
}

/* It is called again for as long as it hands something over. */
static void record_end(void) {
  esterel_playback *playback = &context->playback;
  long long n;
  if (playback->instants_shown) begin_changes();
  if (playback->is_reset) put_text(&changes, &reset_line);
  for (n = 0; playback->is_reset && n < signal_count; n++) show_value(&signals[n], &signals[n].unknown);
  playback->instants_shown = 0, playback->is_reset = 0;
  hand_over_changes();
}
