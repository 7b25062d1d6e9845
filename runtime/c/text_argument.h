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
/* Where the host is known to have C linkage, C++ can name its function without clashing with the user's declaration. */
#undef ESTEREL_PLAIN
#undef ESTEREL_PLAIN_SYMBOL
#if defined ESTEREL_C_HOST && defined ESTEREL_SYMBOL
#define ESTEREL_PLAIN(name) esterel_plain_##name
#define ESTEREL_PLAIN_SYMBOL(name) ESTEREL_SYMBOL(name)
#else
#define ESTEREL_PLAIN(name) name
#define ESTEREL_PLAIN_SYMBOL(name)
#endif
