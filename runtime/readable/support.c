/* Each section is copied into the programs that use it, before the user's header. A section's first line has its
   name, then the earlier sections that it needs. All of it keeps to MISRA C:2012. */

/* --- barrier */
/* Keeps the compiler from moving a read or a write across this point, on which an interrupt may rely. */
static inline void esterel_barrier(void) {
#ifdef __ATOMIC_SEQ_CST
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
#endif
}

/* --- clear */
static inline void esterel_clear(unsigned char *bytes, unsigned long size) {
  for (unsigned long n = 0u; n < size; n++) {
    bytes[n] = 0u;
  }
}

/* --- fail */
typedef enum {
  ESTEREL_NO_ERROR,
  @FAULTS
} esterel_fault;

static esterel_fault esterel_error; /* the first since reset */

static inline void esterel_fail(esterel_fault fault) {
  if (esterel_error == ESTEREL_NO_ERROR) {
    esterel_error = fault;
  }
}

/* --- wrap */
/* Esterel's integers wrap, which C defines only for unsigned types. */
static inline esterel_int32 esterel_wrap(esterel_word bits) {
  return (@BITS)bits;
}

/* --- add wrap */
static inline esterel_int32 esterel_add(esterel_int32 a, esterel_int32 b) {
  return esterel_wrap((esterel_word)a + (esterel_word)b);
}

/* --- subtract wrap */
static inline esterel_int32 esterel_subtract(esterel_int32 a, esterel_int32 b) {
  return esterel_wrap((esterel_word)a - (esterel_word)b);
}

/* --- multiply wrap */
static inline esterel_int32 esterel_multiply(esterel_int32 a, esterel_int32 b) {
  return esterel_wrap((esterel_word)a * (esterel_word)b);
}

/* --- negate wrap */
static inline esterel_int32 esterel_negate(esterel_int32 a) {
  return esterel_wrap(0u - (esterel_word)a);
}

/* --- divide negate */
static inline esterel_int32 esterel_divide(esterel_int32 a, esterel_int32 b) {
  return (b == 0) ? 0 : ((b == -1) ? esterel_negate(a) : (a / b));
}

/* --- modulo */
static inline esterel_int32 esterel_modulo(esterel_int32 a, esterel_int32 b) {
  return ((b == 0) || (b == -1)) ? 0 : (a % b);
}

/* --- multiply_float */
/* The product is rounded: no compiler may fuse it with an addition, which would change the result. */
static inline float esterel_multiply_float(float a, float b) {
#ifdef __FP_FAST_FMAF
  volatile
#endif
  float product = a * b;
  return product;
}

/* --- multiply_double */
/* The product is rounded: no compiler may fuse it with an addition, which would change the result. */
static inline double esterel_multiply_double(double a, double b) {
#ifdef __FP_FAST_FMA
  volatile
#endif
  double product = a * b;
  return product;
}

/* --- shift_right */
/* Rounds down. The complement of a negative number is not negative, so it can be shifted as unsigned. */
static inline esterel_int32 esterel_shift_right(esterel_int32 a, esterel_word distance) {
  const esterel_int32 complement = (a < 0) ? (-(a + 1)) : a;
  const esterel_word bits = (distance > 31u) ? 0u : ((esterel_word)complement >> distance);
  return (a < 0) ? ((-(esterel_int32)bits) - 1) : (esterel_int32)bits;
}

/* --- shift_right_long */
/* Rounds down. The complement of a negative number is not negative, so it can be shifted as unsigned. */
static inline long long esterel_shift_right_long(long long a, unsigned long long distance) {
  const long long complement = (a < 0) ? (-(a + 1)) : a;
  const unsigned long long bits = (distance > 63u) ? 0u : ((unsigned long long)complement >> distance);
  return (a < 0) ? ((-(long long)bits) - 1) : (long long)bits;
}

/* --- all_defined */
static inline bool esterel_all_defined(const bool *defined, esterel_word length) {
  esterel_word n = 0u;
  while ((n < length) && defined[n]) {
    n++;
  }
  return n == length;
}

/* --- fits */
static inline bool esterel_fits(const char *text, long size) {
  long n = 0;
  while ((n < size) && (text[n] != '\0')) {
    n++;
  }
  return n < size;
}

/* --- copy_text */
static inline void esterel_copy_text(char *to, const char *from, long size) {
  long n = 0;
  while ((n < (size - 1)) && (from[n] != '\0')) {
    to[n] = from[n];
    n++;
  }
  to[n] = '\0';
}

/* --- same_text */
static inline bool esterel_same_text(const char *a, const char *b) {
  long n = 0;
  while ((a[n] != '\0') && (a[n] == b[n])) {
    n++;
  }
  return a[n] == b[n];
}

/* --- digest */
/* FNV-1a */
static inline esterel_word esterel_digest(const char *text) {
  esterel_word digest = 0x811c9dc5u;
  for (long n = 0; text[n] != '\0'; n++) {
    const unsigned char byte = (unsigned char)text[n];
    digest = (digest ^ byte) * 0x1000193u;
  }
  return digest;
}
