/* Memory, growing texts, and values spelled as in scripts and transcripts. */

static void *esterel_resize(void *memory, size_t size) {
  memory = realloc(memory, size ? size : 1);
  if (!memory) {
    fputs("*** Error: out of memory\n", stderr);
    exit(2);
  }
  return memory;
}

static void *esterel_zeroed(size_t size) { return memset(esterel_resize(NULL, size), 0, size); }

/* What one command needs, freed as a whole when it is over. */
static void **esterel_scratch;
static size_t esterel_scratch_count, esterel_scratch_room;

static void *esterel_borrow(size_t size) {
  if (esterel_scratch_count == esterel_scratch_room) {
    esterel_scratch_room = 2 * esterel_scratch_room + 16;
    esterel_scratch = (void **)esterel_resize(esterel_scratch, esterel_scratch_room * sizeof(void *));
  }
  return esterel_scratch[esterel_scratch_count++] = esterel_zeroed(size);
}

static void esterel_release(size_t kept) {
  while (esterel_scratch_count > kept) free(esterel_scratch[--esterel_scratch_count]);
}

typedef struct {
  char *bytes; /* closed by a null once anything has been added */
  size_t length, room;
} esterel_text;

static void esterel_add_bytes(esterel_text *text, const char *bytes, size_t count) {
  if (text->length + count >= text->room) {
    text->room = 2 * (text->length + count) + 64;
    text->bytes = (char *)esterel_resize(text->bytes, text->room);
  }
  memcpy(text->bytes + text->length, bytes, count);
  text->length += count;
  text->bytes[text->length] = 0;
}

static void esterel_add(esterel_text *text, const char *more) { esterel_add_bytes(text, more, strlen(more)); }

static void esterel_add_quoted(esterel_text *text, const char *characters) {
  esterel_add(text, "\"");
  for (; characters && *characters; characters++) {
    esterel_add_bytes(text, characters, 1);
    if (*characters == '"') esterel_add(text, "\"");
  }
  esterel_add(text, "\"");
}

static void esterel_add_wide(esterel_text *text, const esterel_type *type, const void *value);
static void esterel_add_members(esterel_text *text, const esterel_type *type, char *value);
static int esterel_parse_wide(const esterel_type *type, const char *text, void *value);
static int esterel_parse_members(const esterel_type *type, const char **text, char *value);

static void esterel_add_value(esterel_text *text, const esterel_type *type, esterel_slot value) {
  char digits[400] = ""; /* the largest double has 309 before its point */
  esterel_slot slots[2];
  switch (type->kind) {
  case ESTEREL_BOOLEAN:
    esterel_add(text, value.whole ? "true" : "false");
    break;
  case ESTEREL_WHOLE:
    if (type->below)
      sprintf(digits, "%lld", value.whole);
    else
      sprintf(digits, "%llu", (unsigned long long)value.whole);
    break;
  case ESTEREL_ENUM:
    for (const esterel_enumerator *each = type->enumerators; each->name; each++)
      if (each->code == value.whole) esterel_add(text, each->name);
    break;
  case ESTEREL_STRING:
    esterel_add_quoted(text, (const char *)value.pointer);
    break;
  case ESTEREL_ABSTRACT:
    slots[1] = value;
    esterel_host(type->to_text, slots);
    esterel_add(text, slots[0].pointer ? (const char *)slots[0].pointer : "");
    break;
  case ESTEREL_WIDE:
    esterel_add_wide(text, type, value.pointer);
    break;
  case ESTEREL_STRUCT:
  case ESTEREL_ARRAY:
    esterel_add_members(text, type, (char *)value.pointer);
    break;
  default:
    if (value.real == value.real)
      sprintf(digits, "%f", value.real);
    else
      strcpy(digits, "nan");
  }
  esterel_add(text, digits);
}

#define ESTEREL_DIGITS "0123456789"
#define ESTEREL_BLANKS " \t\f\v"

/* The length of the hexadecimal or binary number that starts here, or 0. */
static size_t esterel_based_length(const char *at) {
  size_t digits = 0;
  if (at[0] == '0' && (at[1] == 'x' || at[1] == 'X')) digits = strspn(at + 2, ESTEREL_DIGITS "abcdefABCDEF");
  if (at[0] == '0' && (at[1] == 'b' || at[1] == 'B')) digits = strspn(at + 2, "01");
  return digits ? digits + 2 : 0;
}

/* Likewise for a decimal number, with its fraction and exponent. */
static size_t esterel_decimal_length(const char *at) {
  size_t length = strspn(at, ESTEREL_DIGITS), exponent;
  if (length && at[length] == '.') length += 1 + strspn(at + length + 1, ESTEREL_DIGITS);
  if (!length || (at[length] != 'e' && at[length] != 'E')) return length;
  exponent = length + 1 + (at[length + 1] == '-' || at[length + 1] == '+');
  return strspn(at + exponent, ESTEREL_DIGITS) ? exponent + strspn(at + exponent, ESTEREL_DIGITS) : length;
}

/* Steps past the sign and the prefix of a whole number, and gives its base, or 0 if the text is none. */
static unsigned esterel_base(const char **text) {
  const char *digits = *text + (**text == '-');
  size_t length = esterel_based_length(digits);
  *text = digits + (length ? 2 : 0);
  if (length) return digits[length] ? 0 : digits[1] == 'x' || digits[1] == 'X' ? 16 : 2;
  return *digits && !digits[strspn(digits, ESTEREL_DIGITS)] ? 10 : 0;
}

static unsigned esterel_digit(char digit) {
  return (unsigned)(digit <= '9' ? digit - '0' : digit - (digit < 'a' ? 'A' : 'a') + 10);
}

static int esterel_parse_whole(const esterel_type *type, const char *text, esterel_slot *value) {
  int negative = *text == '-';
  unsigned long long magnitude = 0, base = esterel_base(&text), limit = negative ? type->below : type->above;
  if (!base) return 0;
  for (; *text; text++) {
    unsigned digit = esterel_digit(*text);
    if (digit > limit || magnitude > (limit - digit) / base) return 0;
    magnitude = magnitude * base + digit;
  }
  value->whole = (long long)(negative ? 0 - magnitude : magnitude);
  return 1;
}

static int esterel_parse_real(const esterel_type *type, const char *text, esterel_slot *value) {
  const char *digits = text + (*text == '-');
  int is_word = !strcmp(digits, "inf") || !strcmp(digits, "nan");
  if (!is_word && (!*digits || digits[esterel_decimal_length(digits)])) return 0;
  value->real = strtod(text, NULL);
  if (type->kind == ESTEREL_FLOAT) value->real = (float)value->real;
  return is_word || value->real - value->real == 0;
}

/* Room for a value that a slot points to. */
static void *esterel_borrow_value(const esterel_type *type) {
  esterel_slot size;
  if (type->bytes) return esterel_borrow(type->bytes);
  esterel_host(type->size, &size);
  return esterel_borrow((size_t)size.whole);
}

/* Is the text a value of this type? */
static int esterel_parse_value(const esterel_type *type, char *text, esterel_slot *value) {
  esterel_slot slots[3];
  const char *rest = text;
  switch (type->kind) {
  case ESTEREL_WIDE:
    return esterel_parse_wide(type, text, value->pointer = esterel_borrow_value(type));
  case ESTEREL_STRUCT:
  case ESTEREL_ARRAY:
    value->pointer = esterel_borrow_value(type);
    return esterel_parse_members(type, &rest, (char *)value->pointer) && !rest[strspn(rest, ESTEREL_BLANKS)];
  case ESTEREL_BOOLEAN:
    value->whole = !strcmp(text, "true");
    return value->whole || !strcmp(text, "false");
  case ESTEREL_WHOLE:
    return esterel_parse_whole(type, text, value);
  case ESTEREL_ENUM:
    for (const esterel_enumerator *each = type->enumerators; each->name; each++) {
      value->whole = each->code;
      if (!strcmp(text, each->name)) return 1;
    }
    return 0;
  case ESTEREL_STRING:
    value->pointer = text;
    return strlen(text) <= esterel_string_capacity();
  case ESTEREL_ABSTRACT:
    slots[1].pointer = slots[2].pointer = text;
    esterel_host(type->check, slots);
    if (!slots[0].whole) return 0;
    slots[1].pointer = value->pointer = esterel_borrow_value(type);
    esterel_host(type->from_text, slots);
    return 1;
  default:
    return esterel_parse_real(type, text, value);
  }
}
