/* Each section is copied into the programs that use it. They come before the user's header, whose macros might
   otherwise change them. A section's first line has its name, then the earlier sections that it needs. */

/* --- frugal */
/* Flash is short, so an error sets one byte instead of its number. And gcc must not know that a variable starts as
   zero, or it would load that zero again, or copy the code that follows, for every path that leaves it alone. */
#define ESTEREL_FRUGAL
#if defined __GNUC__ && !defined __clang__
#define ESTEREL_OPAQUE(variable) __asm__("" : "+r"(variable))
#else
#define ESTEREL_OPAQUE(variable) ((void)0)
#endif
/* For a Cortex-M0, gcc would address neighbouring structs from one base, beyond the reach of an instruction. */
#if defined __GNUC__ && defined __ELF__ && defined __thumb__ && !defined __thumb2__
#define ESTEREL_APART(name) name __attribute__((__section__(".bss." #name)))
#else
#define ESTEREL_APART(name) name
#endif

/* --- flash */
/* An AVR copies constant data to RAM unless it is placed in flash, which only the instruction LPM can read. */
#if defined __AVR__ && defined __GNUC__ && !defined __AVR_TINY__ && !defined __AVR_PM_BASE_ADDRESS__
#ifdef __clang__
#define ESTEREL_FLASH __attribute__((__section__(".progmem.data")))
#else
#define ESTEREL_FLASH __attribute__((__progmem__))
#endif
ESTEREL_INLINE void esterel_load(void *to, const void *from, unsigned char size) {
  unsigned char *byte = (unsigned char *)to;
#ifdef __AVR_HAVE_LPMX__
  unsigned two;
  unsigned long four;
  if (size == 1) {
    __asm__("lpm %0, Z" : "=r"(*byte) : "z"(from));
    return;
  }
  if (size == 2) {
    __asm__("lpm %A0, Z+\n\tlpm %B0, Z" : "=&r"(two), "+z"(from));
    __builtin_memcpy(to, &two, 2);
    return;
  }
  if (size == 4) {
    __asm__("lpm %A0, Z+\n\tlpm %B0, Z+\n\tlpm %C0, Z+\n\tlpm %D0, Z" : "=&r"(four), "+z"(from));
    __builtin_memcpy(to, &four, 4);
    return;
  }
#endif
  for (; size--; from = (const char *)from + 1) __asm__("lpm\n\tmov %0, r0" : "=r"(*byte++) : "z"(from) : "r0");
}
#define ESTEREL_LOAD(type, entry) \
  (__extension__({ type esterel_loaded; esterel_load(&esterel_loaded, &(entry), sizeof(type)); esterel_loaded; }))
#else
#define ESTEREL_FLASH
#define ESTEREL_LOAD(type, entry) (entry)
#endif

/* --- input_bytes */
#define ESTEREL_INPUT_BYTES /* the reaction takes its inputs eight at a time */

/* --- inputs */
/* Input n is pending while its byte of `given` differs from what `taken` records of it. Only the input's function
   writes the one, and only the reaction the other, so neither can undo what an interrupt or a thread has done.
   PENDING is the byte that makes it pending; SIDE is 0 or 1, and changes each time that it is taken. */
#ifdef __GNUC__
#define ESTEREL_BARRIER __asm__ __volatile__("" ::: "memory")
#else
#define ESTEREL_BARRIER ((void)0)
#endif
#define ESTEREL_SHARED(byte) (*(volatile unsigned char *)&(byte))
#if defined __GNUC__ && defined __SSE2__ && defined __x86_64__ && !defined ESTEREL_INPUT_BYTES
/* `taken` is a copy of `given`, whose bytes are 0 or 255. A few instructions then take 16 inputs. */
#define ESTEREL_GROUP 16
#define ESTEREL_GIVEN(count) [((count) + 15) / 16 * 16] __attribute__((__aligned__(16)))
#define ESTEREL_TAKEN(count) ESTEREL_GIVEN(count)
#define ESTEREL_PENDING(taken, n) ((unsigned char)~ESTEREL_SHARED(taken[n]))
#define ESTEREL_SIDE(taken, n) (taken[n] & 1)
/* Here a number is stored in one piece, and choosing its buffer would delay every test of it. So it has only one. */
#define ESTEREL_IF_TWO(side) 0
ESTEREL_INLINE esterel_word esterel_take_group(unsigned char *given, unsigned char *taken, int first, int end) {
  typedef char bytes __attribute__((__vector_size__(16), __may_alias__));
  const bytes now = *(volatile bytes *)(void *)(given + first), changed = now ^ *(bytes *)(void *)(taken + first);
  (void)end;
  *(volatile bytes *)(void *)(taken + first) = now;
  return (esterel_word)__builtin_ia32_pmovmskb128(changed);
}
#else
/* A byte of `given` is 0 or 1 << n % 8, and a byte of `taken` is the union of eight of them. */
#define ESTEREL_GROUP 8
#define ESTEREL_GIVEN(count) [count]
#define ESTEREL_TAKEN(count) [((count) + 7) / 8]
#define ESTEREL_PENDING(taken, n) ((unsigned char)(~ESTEREL_SHARED(taken[n / 8]) & 1 << n % 8))
#define ESTEREL_SIDE(taken, n) (taken[n / 8] >> n % 8 & 1)
#define ESTEREL_IF_TWO(side) (side)
ESTEREL_INLINE esterel_word esterel_take_group(volatile unsigned char *given, unsigned char *taken, int first,
                                               int end) {
  const unsigned char before = taken[first / 8];
  unsigned char now = given[first];
  if (first + 1 < end) now |= given[first + 1];
  if (first + 2 < end) now |= given[first + 2];
  if (first + 3 < end) now |= given[first + 3];
  if (first + 4 < end) now |= given[first + 4];
  if (first + 5 < end) now |= given[first + 5];
  if (first + 6 < end) now |= given[first + 6];
  if (first + 7 < end) now |= given[first + 7];
  ESTEREL_SHARED(taken[first / 8]) = now;
  return (unsigned char)(now ^ before);
}
#endif
/* The mask of the pending inputs from `first` up to `end`, which are at most 32. They are then pending no more. */
ESTEREL_INLINE esterel_word esterel_take(unsigned char *given, unsigned char *taken, int first, int end) {
  esterel_word mask = esterel_take_group(given, taken, first, end);
  if (ESTEREL_GROUP == 8 && first + 8 < end) mask |= esterel_take_group(given, taken, first + 8, end) << 8;
  if (first + 16 < end) mask |= esterel_take_group(given, taken, first + 16, end) << 16;
  if (ESTEREL_GROUP == 8 && first + 24 < end) mask |= esterel_take_group(given, taken, first + 24, end) << 24;
  ESTEREL_BARRIER;
  return mask;
}

/* --- input_flags inputs */
/* What is read after a flag has been lowered must not be read before, by the compiler or by an x86 with several cores. */
#if defined __GNUC__ && defined __x86_64__
#define ESTEREL_LOWER(flag) (void)__atomic_exchange_n(&(flag), 0, __ATOMIC_SEQ_CST)
#else
#define ESTEREL_LOWER(flag) do { ESTEREL_SHARED(flag) = 0; ESTEREL_BARRIER; } while (0)
#endif

/* --- lowest_bit */
ESTEREL_INLINE unsigned esterel_lowest_bit(esterel_word word) {
#ifdef __GNUC__
  return (unsigned)(sizeof word == sizeof(unsigned) ? __builtin_ctz((unsigned)word) : __builtin_ctzl(word));
#else
  unsigned bit = 0;
  while (!(word >> bit & 1)) bit++;
  return bit;
#endif
}

/* --- flag_bits */
/* A bit for each of 32 flags, which are 0 or 255. */
ESTEREL_INLINE esterel_word esterel_flag_bits(const unsigned char *flags) {
#if defined __GNUC__ && defined __SSE2__
  typedef char bytes __attribute__((__vector_size__(16), __may_alias__, __aligned__(1)));
  const bytes *halves = (const bytes *)(const void *)flags;
  return (esterel_word)__builtin_ia32_pmovmskb128(halves[0]) | (esterel_word)__builtin_ia32_pmovmskb128(halves[1]) << 16;
#else
  esterel_word bits = 0;
  int n;
  for (n = 0; n < 32; n++) bits |= (esterel_word)(flags[n] & 1) << n;
  return bits;
#endif
}

/* --- int_max */
#define ESTEREL_INT_MAX ((long long)(~0u >> 1))

/* --- fail */
static void esterel_fail(int *error, int code) {
#ifdef ESTEREL_FRUGAL
  (void)code;
  *(unsigned char *)error = 1;
#else
  if (!*error) *error = code;
#endif
}

/* --- clear */
static void esterel_clear(void *start, unsigned long size) {
  unsigned char *byte = (unsigned char *)start;
  while (size--) *byte++ = 0;
}

/* --- divide fail */
static esterel_integer esterel_divide(esterel_integer a, esterel_integer b, int *error, int code) {
  if (b == -1) return (esterel_integer)(0 - (esterel_unsigned)a);
  if (b) return a / b;
  esterel_fail(error, code);
  return 0;
}

/* --- modulo fail */
static esterel_integer esterel_modulo(esterel_integer a, esterel_integer b, int *error, int code) {
  if (b && b != -1) return a % b;
  if (!b) esterel_fail(error, code);
  return 0;
}

/* --- divide_32 fail */
static esterel_int32 esterel_divide_32(esterel_int32 a, esterel_int32 b, int *error, int code) {
  if (b == -1) return (esterel_int32)(0 - (esterel_word)a);
  if (b) return a / b;
  esterel_fail(error, code);
  return 0;
}

/* --- modulo_32 fail */
static esterel_int32 esterel_modulo_32(esterel_int32 a, esterel_int32 b, int *error, int code) {
  if (b && b != -1) return a % b;
  if (!b) esterel_fail(error, code);
  return 0;
}

/* --- divide_long fail */
static long long esterel_divide_long(long long a, long long b, int *error, int code) {
  if (b == -1) return (long long)(0 - (unsigned long long)a);
  if (b) return a / b;
  esterel_fail(error, code);
  return 0;
}

/* --- modulo_long fail */
static long long esterel_modulo_long(long long a, long long b, int *error, int code) {
  if (b && b != -1) return a % b;
  if (!b) esterel_fail(error, code);
  return 0;
}

/* --- divide_unsigned fail */
static unsigned long long esterel_divide_unsigned(unsigned long long a, unsigned long long b, int *error, int code) {
  if (b) return a / b;
  esterel_fail(error, code);
  return 0;
}

/* --- modulo_unsigned fail */
static unsigned long long esterel_modulo_unsigned(unsigned long long a, unsigned long long b, int *error, int code) {
  if (b) return a % b;
  esterel_fail(error, code);
  return 0;
}

/* --- multiply_float */
/* The product is rounded: no compiler may fuse it with an addition, which would change the result. */
static float esterel_multiply_float(float a, float b) {
#ifdef __FP_FAST_FMAF
  volatile
#endif
  float product = a * b;
  return product;
}

/* --- multiply_double */
static double esterel_multiply_double(double a, double b) {
#ifdef __FP_FAST_FMA
  volatile
#endif
  double product = a * b;
  return product;
}

/* --- shift_left */
static unsigned long long esterel_shift_left(unsigned long long a, unsigned long long distance) {
  return distance < 64 ? a << distance : 0;
}

/* --- shift_right_unsigned */
static unsigned long long esterel_shift_right_unsigned(unsigned long long a, unsigned long long distance) {
  return distance < 64 ? a >> distance : 0;
}

/* --- shift_right */
static long long esterel_shift_right(long long a, unsigned long long distance) {
  if (distance > 63) distance = 63;
  return a < 0 ? ~(~a >> distance) : a >> distance;
}

/* --- saturate */
static long long esterel_saturate(long long a, long long low, long long high) {
  return a < low ? low : a > high ? high : a;
}

/* --- saturate_unsigned */
static unsigned long long esterel_saturate_unsigned(unsigned long long a, unsigned long long low,
                                                    unsigned long long high) {
  return a < low ? low : a > high ? high : a;
}

/* --- narrow_32 fail */
/* `harmless` replaces a number that is out of range. Once inlined, this compares no more bits than the number has. */
ESTEREL_INLINE esterel_int32 esterel_narrow_32(esterel_int32 a, esterel_int32 low, esterel_int32 high,
                                               esterel_int32 harmless, int *error, int code) {
  if (low <= a && a <= high) return a;
  esterel_fail(error, code);
  return harmless;
}

/* --- narrow fail */
static unsigned long long esterel_narrow(long long a, long long low, long long high, unsigned long long harmless,
                                         int *error, int code) {
  if (low <= a && a <= high) return (unsigned long long)a;
  esterel_fail(error, code);
  return harmless;
}

/* --- narrow_unsigned fail */
static unsigned long long esterel_narrow_unsigned(unsigned long long a, unsigned long long low,
                                                  unsigned long long high, unsigned long long harmless, int *error,
                                                  int code) {
  if (low <= a && a <= high) return a;
  esterel_fail(error, code);
  return harmless;
}

/* --- narrow_16 fail */
/* It costs nothing where `int` has 16 bits. */
ESTEREL_INLINE int esterel_narrow_16(int a, int *error, int code) {
  if ((unsigned)a + 0x8000u <= 0xffffu) return a;
  esterel_fail(error, code);
  return -32767 - 1;
}

/* --- defined_index fail */
static unsigned long esterel_defined_index(const unsigned char *defined, unsigned long index, int *error, int code) {
  if (!defined[index]) esterel_fail(error, code);
  return index;
}

/* --- all_defined */
static int esterel_all_defined(const unsigned char *defined, unsigned long length) {
  while (length && defined[length - 1]) length--;
  return !length;
}

/* --- fit fail */
static char *esterel_fit(const char *text, unsigned long size, int *error, int code) {
  unsigned long length = 0;
  while (length < size && text[length]) length++;
  if (length == size) esterel_fail(error, code);
  return (char *)text;
}

/* --- copy_text */
static void esterel_copy_text(char *to, const char *from, unsigned long size) {
  while (--size && *from) *to++ = *from++;
  *to = 0;
}

/* --- copy_literal flash */
static void esterel_copy_literal(char *to, const char *literal, unsigned long size) {
  while (--size && (*to = ESTEREL_LOAD(char, *literal)) != 0) to++, literal++;
  *to = 0;
}

/* --- keep_text */
/* Gives a copy, unless the text is too long for one. */
static char *esterel_keep_text(char *room, const char *text, unsigned long size) {
  unsigned long length = 0;
  while (length < size && (room[length] = text[length]) != 0) length++;
  return length < size ? room : (char *)text;
}

/* --- digest */
static esterel_word esterel_digest(const char *text) {
  esterel_word digest = 0x811c9dc5u; /* FNV-1a */
  while (*text) digest = (digest ^ (unsigned char)*text++) * 0x1000193u;
  return digest;
}

/* --- unchanged digest fail */
/* A text that was too long to copy is lost if the host has used its buffer again. */
static char *esterel_unchanged(char *text, esterel_word digest, int *error, int code) {
  if (esterel_digest(text) != digest) esterel_fail(error, code);
  return text;
}

/* --- same_as_literal flash */
static int esterel_same_as_literal(const char *text, const char *literal) {
  while (*text && *text == ESTEREL_LOAD(char, *literal)) text++, literal++;
  return *text == ESTEREL_LOAD(char, *literal);
}

/* --- same_text */
static int esterel_same_text(const char *a, const char *b) {
  while (*a && *a == *b) a++, b++;
  return *a == *b;
}

/* --- report_task */
static void esterel_report_task(__ExecStatus *task, int active, int started, int resumed, int returned) {
  task->prev_active = task->active;
  task->prev_suspended = task->suspended;
  task->kill = task->active && (started || !active) && !returned;
  task->start = active && started;
  task->suspended = active && !started && !resumed;
  task->active = active != 0;
}

/* --- reset_task */
static void esterel_reset_task(__ExecStatus *task) {
  task->kill = task->active;
  task->prev_active = task->active;
  task->prev_suspended = task->suspended;
  task->start = 0;
  task->active = 0;
  task->suspended = 0;
}
