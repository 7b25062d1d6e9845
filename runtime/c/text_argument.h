#ifndef ESTEREL_TEXT_ARGUMENT
#define ESTEREL_TEXT_ARGUMENT
/* The user's header may declare a string as `char *` or as `const char *`. GNU C lets this type agree with both. */
#if defined __GNUC__ && !defined __cplusplus
#define ESTEREL_TOLERANT _Pragma("GCC diagnostic ignored \"-Wpedantic\"")
typedef union {
  char *esterel_variable;
  const char *esterel_constant;
} esterel_text_argument __attribute__((__transparent_union__));
#else
#define ESTEREL_TOLERANT
typedef char *esterel_text_argument;
#endif
#endif
