/* The player reads lines, runs them and prints the reactions without Python. The files of this folder make one library,
   which serves any program. simulate/player.py describes the program to it, and handles whatever is unusual.

   This file reads and writes values, exactly as simulate/interface.py and ir/stimulus.py do. */

#include <float.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned long long bits64;

typedef struct {
  char *bytes;
  size_t length, room;
} text;

static esterel_context *context;

static void *allocated(void *old, size_t size) {
  void *memory = old ? realloc(old, size) : calloc(size + 1, 1);
  if (!memory) abort();
  return memory;
}

#define NEW(type, count) ((type *)allocated(NULL, (size_t)(count) * sizeof(type)))

static inline char *extend(text *to, size_t length) {
  if (to->length + length >= to->room)
    to->bytes = (char *)allocated(to->bytes, to->room = 2 * (to->length + length) + 16);
  return to->bytes + (to->length += length) - length;
}

static inline void put(text *to, const char *bytes, size_t length) { memcpy(extend(to, length), bytes, length); }
static inline void put_char(text *to, char character) { *extend(to, 1) = character; }
static inline void put_text(text *to, const text *from) { put(to, from->bytes, from->length); }
static inline void put_string(text *to, const char *string) { put(to, string, strlen(string)); }

static inline int equals(const text *one, const char *bytes, size_t length) {
  return one->length == length && !memcmp(one->bytes, bytes, length);
}

/* A description is a row of numbers of eight bytes, and of texts that each follow their length. */
static const char *described;

static long long next_number(void) {
  long long number;
  memcpy(&number, described, sizeof number);
  described += sizeof number;
  return number;
}

static text next_text(void) {
  text result = {NULL, 0, 0};
  const size_t length = (size_t)next_number();
  put(&result, described, length);
  result.bytes[length] = 0;
  described += length;
  return result;
}

enum { BOOLEAN, SIGNED, UNSIGNED, WIDE, NAMED, FLOAT, DOUBLE, STRING, ABSTRACT };

/* A part of a value that has no parts itself. */
typedef struct {
  text before; /* the braces, commas and names that lead up to it */
  long long kind, offset, size;
  long long width; /* in bits; of a string, its capacity; of an abstract value, that of its text, which follows it */
  long long low, high, name_count, *codes;
  long long to_text, check, from_text; /* the host's operations on an abstract type */
  text *names;
} leaf;

typedef struct {
  long long size; /* of what a slot points to, or 0 if it holds the value */
  long long leaf_count; /* 0 for a pure signal */
  leaf *leaves;
  text after;
} spelling;

static spelling next_spelling(void) {
  spelling type;
  leaf *part;
  long long n;
  type.size = next_number();
  type.leaves = NEW(leaf, type.leaf_count = next_number());
  for (part = type.leaves; part < type.leaves + type.leaf_count; part++) {
    part->before = next_text();
    part->kind = next_number(), part->offset = next_number(), part->size = next_number(), part->width = next_number();
    part->low = next_number(), part->high = next_number();
    part->to_text = next_number(), part->check = next_number(), part->from_text = next_number();
    part->name_count = next_number();
    part->names = NEW(text, part->name_count), part->codes = NEW(long long, part->name_count);
    for (n = 0; n < part->name_count; n++) part->names[n] = next_text(), part->codes[n] = next_number();
  }
  type.after = next_text();
  return type;
}

static inline int is_structure(const spelling *type) { return type->after.length > 0; }

static inline bits64 load_whole(const leaf *part, const char *at) {
  const int is_signed = part->kind == SIGNED;
  switch (part->size) {
  case 1:
    return is_signed ? (bits64)*(const int8_t *)at : *(const uint8_t *)at;
  case 2:
    return is_signed ? (bits64)*(const int16_t *)at : *(const uint16_t *)at;
  case 4:
    return is_signed ? (bits64)*(const int32_t *)at : *(const uint32_t *)at;
  default:
    return *(const bits64 *)at;
  }
}

static inline void store_whole(const leaf *part, char *at, bits64 number) {
  if (part->size == 1) *(uint8_t *)at = (uint8_t)number;
  if (part->size == 2) *(uint16_t *)at = (uint16_t)number;
  if (part->size == 4) *(uint32_t *)at = (uint32_t)number;
  if (part->size == 8) *(bits64 *)at = number;
}

static inline double load_real(const leaf *part, const char *at) {
  return part->size == sizeof(float) ? *(const float *)at : *(const double *)at;
}

static const text *name_of(const leaf *part, const char *at) {
  const long long code = (long long)load_whole(part, at);
  long long n = 0;
  while (n < part->name_count - 1 && part->codes[n] != code) n++;
  return &part->names[n];
}

/* Writing */

enum { AS_TRANSCRIPT, AS_VECTORS };

static inline void put_decimal(text *to, bits64 number) {
  char digits[20], *first = digits + sizeof digits;
  do *--first = (char)('0' + number % 10);
  while (number /= 10);
  put(to, first, (size_t)(digits + sizeof digits - first));
}

static void put_wide(text *to, const bits64 *words, size_t count) {
  bits64 *left = (bits64 *)memcpy(NEW(bits64, count), words, count * sizeof *words);
  size_t first = to->length, last, n;
  do {
    bits64 rest = 0;
    for (n = count; n--;) { /* by halves, so that nothing overflows */
      const bits64 high = rest << 32 | left[n] >> 32, low = high % 10 << 32 | (left[n] & 0xffffffffu);
      left[n] = high / 10 << 32 | low / 10, rest = low % 10;
    }
    put_char(to, (char)('0' + rest));
    while (count && !left[count - 1]) count--;
  } while (count);
  for (last = to->length - 1; first < last; first++, last--) {
    const char digit = to->bytes[first];
    to->bytes[first] = to->bytes[last], to->bytes[last] = digit;
  }
  free(left);
}

static void put_real(text *to, const char *format, double value) {
  char spelled[DBL_MAX_10_EXP + 20], *comma;
  snprintf(spelled, sizeof spelled, format, isnan(value) ? fabs(value) : value);
  if ((comma = strchr(spelled, ','))) *comma = '.'; /* the host may have chosen a locale */
  put_string(to, spelled);
}

/* Leaves the fewest significant digits that give back this magnitude, and gives the exponent of the first. */
static int shortest_digits(double value, int is_float, char *digits) {
  char spelled[32], *at;
  int count = is_float ? 6 : value < DBL_MIN ? 1 : DBL_DIG, exponent;
  for (;; count++) {
    double read;
    snprintf(spelled, sizeof spelled, "%.*e", count - 1, value);
    read = strtod(spelled, NULL);
    if (is_float ? (float)read == (float)value : read == value) break;
    at = strchr(spelled, 'e') - 1; /* above a power of two the gaps double, so the next number up may do */
    if (!is_float && read < value && *at < '9' && frexp(value, &exponent) == 0.5) {
      ++*at;
      if (strtod(spelled, NULL) == value) break;
    }
  }
  for (at = spelled, count = 0; *at != 'e'; at++)
    if (*at >= '0' && *at <= '9') digits[count++] = *at;
  while (count > 1 && digits[count - 1] == '0') count--;
  digits[count] = 0;
  return atoi(at + 1);
}

/* As Python's `repr`, but never with six decimals, which is how a recording says that it was rounded. */
static void put_exact(text *to, double value, int is_float) {
  char digits[32];
  const int exponent = shortest_digits(fabs(value), is_float, digits), count = (int)strlen(digits);
  int place;
  if (signbit(value)) put_char(to, '-');
  if (exponent < -4 || exponent >= 16) {
    put_char(to, digits[0]);
    if (count > 1) put_char(to, '.'), put_string(to, digits + 1);
    snprintf(digits, sizeof digits, "e%+03d", exponent);
    put_string(to, digits);
    return;
  }
  for (place = exponent > 0 ? exponent : 0; place >= -1 || exponent - place < count || place == -7; place--) {
    if (place == -1) put_char(to, '.');
    put_char(to, place <= exponent && exponent - place < count ? digits[exponent - place] : '0');
  }
}

static void put_quoted(text *to, const char *string) {
  put_char(to, '"');
  for (; *string; string++) put(to, "\"\"", *string == '"'), put_char(to, *string);
  put_char(to, '"');
}

static const char *text_by_the_host(const leaf *part, const char *at) {
  context->host[1].pointer = (void *)at;
  context->perform(context, ESTEREL_HOST, part->to_text);
  return context->host[0].pointer ? (const char *)context->host[0].pointer : "";
}

static void put_leaf(text *to, const leaf *part, const char *at, int form) {
  switch (part->kind) {
  case BOOLEAN:
    put_string(to, load_whole(part, at) ? "true" : "false");
    break;
  case SIGNED:
  case UNSIGNED: {
    const bits64 number = load_whole(part, at);
    const int is_negative = part->kind == SIGNED && number >> 63;
    if (is_negative) put_char(to, '-');
    put_decimal(to, is_negative ? 0 - number : number);
    break;
  }
  case WIDE:
    put_wide(to, (const bits64 *)at, (size_t)part->size / sizeof(bits64));
    break;
  case NAMED:
    put_text(to, name_of(part, at));
    break;
  case FLOAT:
  case DOUBLE:
    if (form == AS_VECTORS && isfinite(load_real(part, at))) put_exact(to, load_real(part, at), part->kind == FLOAT);
    else put_real(to, "%f", load_real(part, at));
    break;
  case STRING:
    put_quoted(to, at);
    break;
  case ABSTRACT:
    (form == AS_VECTORS ? put_quoted : put_string)(to, text_by_the_host(part, at));
  }
}

static inline const char *bytes_of(const spelling *type, const esterel_slot *slot) {
  return type->size ? (const char *)slot->pointer : (const char *)slot;
}

static void put_value(text *to, const spelling *type, const esterel_slot *slot, int form) {
  const int is_quoted = form == AS_VECTORS && is_structure(type);
  const leaf *part;
  if (is_quoted) put_char(to, '"');
  for (part = type->leaves; part < type->leaves + type->leaf_count; part++) {
    if (part->before.length) put_text(to, &part->before);
    put_leaf(to, part, bytes_of(type, slot) + part->offset, form);
  }
  if (type->after.length) put_text(to, &type->after);
  if (is_quoted) put_char(to, '"');
}

/* Reading. Each function gives the end of what it has read, or null unless that is right and plainly spelled. */

static inline int is_digit(char character) { return character >= '0' && character <= '9'; }
static inline int is_letter(char character) {
  return ((character | 32) >= 'a' && (character | 32) <= 'z') || character == '_';
}

static inline const char *past_word(const char *at) {
  while (is_letter(*at) || is_digit(*at)) at++;
  return at;
}

static inline const char *past_digits(const char *at) {
  while (is_digit(*at)) at++;
  return at;
}

static inline const char *past_blanks(const char *at) {
  while (*at == ' ' || *at == '\t') at++;
  return at;
}

/* Into words that are zero. */
static inline const char *read_magnitude(const char *at, bits64 *words, size_t count) {
  const bits64 base = at[0] != '0' ? 10 : (at[1] | 32) == 'x' ? 16 : (at[1] | 32) == 'b' ? 2 : 10;
  const char *first = at += base == 10 ? 0 : 2;
  for (; is_digit(*at) || is_letter(*at); at++) {
    bits64 carry = (bits64)(is_digit(*at) ? *at - '0' : (*at | 32) - 'a' + 10);
    size_t n;
    if (carry >= base) return NULL;
    for (n = 0; n < count; n++) {
      const bits64 low = (words[n] & 0xffffffffu) * base + carry, high = (words[n] >> 32) * base + (low >> 32);
      words[n] = high << 32 | (low & 0xffffffffu), carry = high >> 32;
    }
    if (carry) return NULL;
  }
  return at > first ? at : NULL;
}

static const char *read_whole(const char *at, const leaf *part, char *to) {
  const int is_negative = *at == '-';
  bits64 number = 0;
  if (!(at = read_magnitude(at + is_negative, &number, 1))) return NULL;
  if (number > (is_negative ? 0 - (bits64)part->low : (bits64)part->high)) return NULL;
  store_whole(part, to, is_negative ? 0 - number : number);
  return at;
}

static const char *read_real(const char *at, const leaf *part, char *to, char decimal_mark) {
  const char *const first = at + (*at == '-'), *end = past_digits(first);
  char spelled[64], *read_to;
  const size_t mark = (size_t)(end - at);
  const int has_fraction = decimal_mark && *end == decimal_mark && is_digit(end[1]);
  double value;
  if (end == first) return NULL;
  if (has_fraction) end = past_digits(end + 1);
  if ((*end | 32) == 'e') end = past_digits(end + 1 + (end[1] == '-' || end[1] == '+'));
  if ((size_t)(end - at) >= sizeof spelled) return NULL;
  memcpy(spelled, at, (size_t)(end - at)), spelled[end - at] = 0;
  if (has_fraction) spelled[mark] = '.';
  value = strtod(spelled, &read_to);
  if (*read_to || fabs(value) > (part->kind == FLOAT ? FLT_MAX : DBL_MAX)) return NULL;
  if (part->kind == FLOAT) value = (float)value;
  if (part->size == sizeof(float)) *(float *)to = (float)value;
  else *(double *)to = value;
  return end;
}

static const char *read_string(const char *at, const leaf *part, char *to) {
  long long length = 0;
  if (*at != '"') {
    if (!is_letter(*at) || (length = past_word(at) - at) > part->width) return NULL;
    memcpy(to, at, (size_t)length);
    return at + length;
  }
  for (at++; *at != '"' || *++at == '"'; to[length++] = *at++)
    if ((unsigned char)*at < ' ' || length == part->width) return NULL;
  return at;
}

static const char *read_leaf(const char *at, const leaf *part, char *to, char decimal_mark) {
  const char *end;
  long long n;
  switch (part->kind) {
  case SIGNED:
  case UNSIGNED:
    return read_whole(at, part, to);
  case WIDE:
    end = read_magnitude(at, (bits64 *)to, (size_t)part->size / sizeof(bits64));
    return part->width % 64 && ((bits64 *)to)[part->width / 64] >> part->width % 64 ? NULL : end;
  case BOOLEAN:
  case NAMED:
    for (end = past_word(at), n = 0; n < part->name_count; n++)
      if (equals(&part->names[n], at, (size_t)(end - at))) return store_whole(part, to, (bits64)part->codes[n]), end;
    return NULL;
  case FLOAT:
  case DOUBLE:
    return read_real(at, part, to, decimal_mark);
  case STRING:
    return read_string(at, part, to);
  default:
    return read_string(at, part, to + part->size);
  }
}

/* Makes an abstract value of its text, unless the host refuses that. */
static int read_by_the_host(const leaf *part, char *at) {
  context->host[1].pointer = at + part->size;
  context->perform(context, ESTEREL_HOST, part->check);
  if (!context->host[0].whole) return 0;
  context->host[1].pointer = at, context->host[2].pointer = at + part->size;
  context->perform(context, ESTEREL_HOST, part->from_text);
  return 1;
}

/* Blanks do not count, and the names of fields may be left out. */
static const char *read_punctuation(const char *at, const char *wanted) {
  for (; *wanted; wanted++) {
    const size_t length = (size_t)(past_word(wanted) - wanted);
    if (*wanted == ' ') continue;
    at = past_blanks(at);
    if (length && !strncmp(at, wanted, length + 1)) at += length + 1;
    else if (!length && *at++ != *wanted) return NULL;
    wanted += length;
  }
  return at;
}

/* Into `type->size` bytes that are zero, or a slot. */
static const char *read_value(const char *at, const spelling *type, char *to, char decimal_mark) {
  const leaf *part;
  if (!is_structure(type)) return read_leaf(at, type->leaves, to, decimal_mark);
  for (part = type->leaves; at && part < type->leaves + type->leaf_count; part++)
    if ((at = read_punctuation(at, part->before.bytes))) at = read_leaf(past_blanks(at), part, to + part->offset, '.');
  return at ? read_punctuation(at, type->after.bytes) : NULL;
}
