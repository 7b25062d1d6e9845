/* Runs the instants of plain lines, and prints them as simulate/transcript.py and simulate/vectors.py do. */

static text prompt, printed, compared;
static columns given_columns, printed_columns, recorded_columns; /* a transcript has none */
static int host_may_print;

static inline int is_emitted(long long bit) { return context->emitted[bit / 32] >> bit % 32 & 1; }

static void put_outputs(text *to) {
  long long word;
  uint32_t bits;
  put_string(to, "--- Output: ");
  for (word = 0; 32 * word < output_count; word++)
    for (bits = context->emitted[word]; bits; bits &= bits - 1) {
      const long long bit = 32 * word + __builtin_ctz(bits);
      put_text(to, &outputs[bit].name);
      if (outputs[bit].type.leaf_count)
        put_char(to, '('), put_value(to, &outputs[bit].type, &context->outputs[bit], AS_TRANSCRIPT), put_char(to, ')');
      put_char(to, ' ');
    }
}

static void put_reaction(text *to, const columns *table) {
  long long n;
  if (!table->count) put_outputs(to);
  for (n = 0; n < table->count; n++) {
    const long long bit = table->ports[n];
    if (n) put_char(to, table->delimiter ? table->delimiter : ' ');
    if (bit < 0 || !outputs[bit].type.leaf_count) put_char(to, bit < 0 || is_emitted(bit) ? '1' : '0');
    else if (is_emitted(bit)) put_value(to, &outputs[bit].type, &context->outputs[bit], AS_VECTORS);
    else put_char(to, '-');
  }
}

static size_t without_last_blanks(const char *bytes, size_t length) {
  while (length && bytes[length - 1] == ' ') length--;
  return length;
}

/* Takes the next line of the recording if it is spelled just like the reaction that is printed from `start`. */
static int is_as_recorded(size_t start) {
  esterel_playback *playback = &context->playback;
  const char *end = (const char *)memchr(playback->recorded, '\n', playback->recorded_length), *ours;
  size_t length;
  if (!end) return 0;
  if (printed_columns.count || recorded_columns.count) {
    compared.length = 0, put_reaction(&compared, &recorded_columns);
    ours = compared.bytes, length = compared.length;
  } else {
    ours = printed.bytes + start, length = printed.length - 1 - start;
  }
  length = without_last_blanks(ours, length);
  if (length != without_last_blanks(playback->recorded, (size_t)(end - playback->recorded))) return 0;
  if (memcmp(ours, playback->recorded, length)) return 0;
  playback->recorded_length -= (size_t)(end + 1 - playback->recorded), playback->recorded = end + 1;
  return 1;
}

/* What the host prints keeps its place, and a crash loses nothing. Python repeats a failed write, and reports it. */
static int flush_printed(void) {
  if (printed.length && (fwrite(printed.bytes, 1, printed.length, stdout) < printed.length || fflush(stdout))) return 0;
  printed.length = 0;
  return 1;
}

static int play_instant(const item *first) {
  esterel_playback *playback = &context->playback;
  const item *each;
  size_t start;
  if (playback->waveform_length == ESTEREL_WAVEFORM_BYTES || (host_may_print && !flush_printed())) return ESTEREL_FULL;
  for (each = first; each->bit >= 0; each++) {
    const spelling *type = &inputs[each->bit].type;
    const int is_abstract = type->leaf_count && type->leaves->kind == ABSTRACT;
    if (is_abstract && !read_by_the_host(type->leaves, pointed.bytes + each->value.whole)) return ESTEREL_REFUSED;
  }
  for (each = first; each->bit >= 0; each++) {
    context->present[each->bit / 32] |= (uint32_t)1 << each->bit % 32;
    if (inputs[each->bit].type.size) context->inputs[each->bit].pointer = pointed.bytes + each->value.whole;
    else context->inputs[each->bit] = each->value;
  }
  playback->is_reacting = 1;
  context->status = (int)context->perform(context, ESTEREL_STEP, 0);
  playback->is_reacting = 0;
  record_instant(context->status < 0);
  for (each = first; each->bit >= 0; each++) context->present[each->bit / 32] = 0;
  if (context->status < 0) return ESTEREL_FAILED;
  start = printed.length, put_reaction(&printed, &printed_columns), put_char(&printed, '\n');
  if (playback->recorded && !is_as_recorded(start)) return ESTEREL_UNCHECKED;
  playback->played++;
  return ESTEREL_PLAYED;
}

/* It starts at `playback->instant` of the first line, whose echo has been printed unless that is -1. */
static int play_lines(int form) {
  esterel_playback *playback = &context->playback;
  const char *at = playback->text, *const end = at + playback->text_length, *next;
  memset(context->present, 0, (size_t)(input_count + 31) / 32 * sizeof *context->present);
  for (; at < end; at = next, playback->line++, playback->instant = -1) {
    const item *each;
    long long instant = 0;
    int outcome;
    next = (const char *)memchr(at, '\n', (size_t)(end - at)) + 1;
    items.length = pointed.length = 0;
    if (!(form == ESTEREL_ROWS ? read_row(at, &given_columns) : read_commands(at))) return ESTEREL_NOT_PLAIN;
    if (form == ESTEREL_ECHOED_COMMANDS && playback->instant < 0)
      put_text(&printed, &prompt), put(&printed, at, (size_t)(next - at));
    for (each = (item *)(void *)items.bytes; (const char *)each < items.bytes + items.length; each++, instant++) {
      if (instant >= playback->instant && (playback->instant = instant, outcome = play_instant(each))) return outcome;
      while (each->bit >= 0) each++;
    }
  }
  return ESTEREL_PLAYED;
}

static int play_text(int form) {
  int outcome;
#ifdef SIGPIPE
  void (*const handler)(int) = host_may_print ? signal(SIGPIPE, SIG_IGN) : NULL;
#endif
  printed.length = 0;
  outcome = play_lines(form);
  context->playback.printed = printed.bytes, context->playback.printed_length = printed.length;
#ifdef SIGPIPE
  if (host_may_print) signal(SIGPIPE, handler);
#endif
  return outcome;
}

#ifdef __cplusplus
extern "C"
#endif
__attribute__((visibility("default")))
long long esterel_perform(esterel_context *given, int command, long long number) {
  context = given, described = context->playback.text;
  switch (command) {
  case ESTEREL_DESCRIBE:
    next_interface(), next_probes();
    extend(&items, 0), context->note = note;
    break;
  case ESTEREL_ARRANGE:
    free(prompt.bytes);
    prompt = next_text(), host_may_print = (int)next_number();
    next_columns(&given_columns), next_columns(&printed_columns), next_columns(&recorded_columns);
    break;
  case ESTEREL_PLAY_TEXT:
    return play_text((int)number);
  case ESTEREL_RECORD_INSTANT:
    record_instant((int)number);
    break;
  case ESTEREL_RECORD_RESET:
    record_reset();
    break;
  case ESTEREL_RECORD_END:
    record_end();
  }
  return 0;
}
