/* The text of vectors over 64 bits, which are one number, and of structures and arrays: `{x: 1, far: {2, 3}}`. */

/* Arithmetic goes by half words, so that no product overflows. */
#define ESTEREL_HALF 0xFFFFFFFFull

static void esterel_add_wide(esterel_text *text, const esterel_type *type, const void *value) {
  unsigned long long *words = (unsigned long long *)memcpy(esterel_borrow(type->bytes), value, type->bytes), left;
  char *first = (char *)esterel_borrow(20 * type->count + 1) + 20 * type->count;
  do {
    unsigned long long rest = 0;
    size_t index = type->count;
    for (left = 0; index--; left |= words[index]) {
      unsigned long long high = rest << 32 | words[index] >> 32, low = high % 10 << 32 | (words[index] & ESTEREL_HALF);
      words[index] = high / 10 << 32 | low / 10;
      rest = low % 10;
    }
    *--first = (char)('0' + rest);
  } while (left);
  esterel_add(text, first);
}

/* `value` starts as zero. */
static int esterel_parse_wide(const esterel_type *type, const char *text, void *value) {
  unsigned long long *words = (unsigned long long *)value;
  int negative = *text == '-', last_bits = type->width % 64;
  unsigned base = esterel_base(&text);
  for (; base && *text; text++) {
    unsigned long long carry = esterel_digit(*text);
    size_t index;
    if (negative && carry) return 0;
    for (index = 0; index < type->count; index++) {
      unsigned long long low = (words[index] & ESTEREL_HALF) * base + carry;
      unsigned long long high = (words[index] >> 32) * base + (low >> 32);
      words[index] = high << 32 | (low & ESTEREL_HALF);
      carry = high >> 32;
    }
    if (carry || (last_bits && words[type->count - 1] >> last_bits)) return 0;
  }
  return base != 0;
}

typedef union {
  uint8_t u8;
  uint16_t u16;
  uint32_t u32;
  uint64_t u64;
  float single;
  double real;
} esterel_stored;

static esterel_slot esterel_load_member(const esterel_member *member, char *at) {
  const esterel_type *type = member->type;
  esterel_stored stored;
  esterel_slot value;
  value.pointer = at;
  if (type->bytes || type->kind == ESTEREL_STRING || type->kind == ESTEREL_ABSTRACT) return value;
  memcpy(&stored, at, member->bytes);
  if (type->kind == ESTEREL_FLOAT || type->kind == ESTEREL_DOUBLE) {
    value.real = type->kind == ESTEREL_FLOAT ? stored.single : stored.real;
  } else {
    size_t bytes = member->bytes;
    uint64_t bits = bytes == 1 ? stored.u8 : bytes == 2 ? stored.u16 : bytes == 4 ? stored.u32 : stored.u64;
    uint64_t sign = type->below ? (uint64_t)1 << (8 * bytes - 1) : 0;
    value.whole = (long long)((bits ^ sign) - sign);
  }
  return value;
}

static void esterel_store_member(const esterel_member *member, char *at, esterel_slot value) {
  int kind = member->type->kind;
  esterel_stored stored;
  if (kind == ESTEREL_STRING) {
    esterel_copy_slot_text(at, (const char *)value.pointer, member->bytes);
    return;
  }
  if (kind == ESTEREL_WIDE || kind == ESTEREL_ABSTRACT) {
    memcpy(at, value.pointer, member->bytes);
    return;
  }
  if (kind == ESTEREL_FLOAT)
    stored.single = (float)value.real;
  else if (kind == ESTEREL_DOUBLE)
    stored.real = value.real;
  else if (member->bytes == 1)
    stored.u8 = (uint8_t)value.whole;
  else if (member->bytes == 2)
    stored.u16 = (uint16_t)value.whole;
  else if (member->bytes == 4)
    stored.u32 = (uint32_t)value.whole;
  else
    stored.u64 = (uint64_t)value.whole;
  memcpy(at, &stored, member->bytes);
}

static const esterel_member *esterel_member_at(const esterel_type *type, size_t index, char **value) {
  const esterel_member *member = type->members + (type->kind == ESTEREL_STRUCT ? index : 0);
  *value += type->kind == ESTEREL_STRUCT ? member->offset : index * member->bytes;
  return member;
}

static void esterel_add_members(esterel_text *text, const esterel_type *type, char *value) {
  size_t index;
  for (index = 0; index < type->count; index++) {
    char *at = value;
    const esterel_member *member = esterel_member_at(type, index, &at);
    esterel_add(text, index ? ", " : "{");
    esterel_add(text, member->name);
    esterel_add(text, *member->name ? ": " : "");
    if (member->type->kind == ESTEREL_STRING)
      esterel_add(text, at);
    else
      esterel_add_value(text, member->type, esterel_load_member(member, at));
  }
  esterel_add(text, "}");
}

/* Takes the mark if it comes next. */
static int esterel_take(const char **text, char mark) {
  *text += strspn(*text, ESTEREL_BLANKS);
  return **text == mark && ++*text;
}

static char *esterel_take_word(const char **text) {
  const char *first = *text + strspn(*text, ESTEREL_BLANKS);
  size_t length = strcspn(first, ESTEREL_BLANKS "{},:");
  *text = first + length;
  return (char *)memcpy(esterel_borrow(length + 1), first, length);
}

/* A value without a name goes to the first member that has none yet. */
static int esterel_parse_members(const esterel_type *type, const char **text, char *value) {
  char *given = (char *)esterel_borrow(type->count);
  size_t count;
  for (count = 0; count < type->count; count++) {
    const esterel_member *member;
    const char *ahead, *name;
    char *at = value;
    size_t index = type->kind == ESTEREL_STRUCT ? 0 : count;
    esterel_slot part;
    if (!esterel_take(text, count ? ',' : '{')) return 0;
    ahead = *text;
    name = esterel_take_word(&ahead);
    if (type->kind == ESTEREL_STRUCT && esterel_take(&ahead, ':'))
      *text = ahead;
    else
      name = NULL;
    while (index < type->count && (given[index] || (name && strcmp(name, type->members[index].name)))) index++;
    if (index == type->count) return 0;
    given[index] = 1;
    member = esterel_member_at(type, index, &at);
    if (member->type->members) {
      if (!esterel_parse_members(member->type, text, at)) return 0;
    } else {
      if (!esterel_parse_value(member->type, esterel_take_word(text), &part)) return 0;
      esterel_store_member(member, at, part);
    }
  }
  return esterel_take(text, '}');
}
