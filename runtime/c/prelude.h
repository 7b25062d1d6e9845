#ifndef ESTEREL_TYPES
#define ESTEREL_TYPES
/* The macros of <limits.h> would hide host constants of the same names, so it is a last resort. */
#ifndef __INT_MAX__
#include <limits.h>
#endif
#if __INT_MAX__ >= 2147483647 || !defined(__INT_MAX__) && INT_MAX >= 2147483647
typedef int esterel_int32;
typedef unsigned esterel_word;
#else
typedef long esterel_int32;
typedef unsigned long esterel_word;
#endif
/* Not a macro, so that the user's header may either use it or define it. */
#ifndef STRLEN
enum { STRLEN = 81 };
#endif
#if defined __cplusplus && defined __GNUC__ /* gives a C++ declaration the symbol of a C function */
#define ESTEREL_QUOTED(text) #text
#define ESTEREL_PREFIXED(prefix, name) __asm__(ESTEREL_QUOTED(prefix) name)
#define ESTEREL_SYMBOL(name) ESTEREL_PREFIXED(__USER_LABEL_PREFIX__, #name)
#endif
#endif
/* Two programs whose integers differ cannot share one C file, which then fails to compile here. */
#ifndef ESTEREL_INTEGER_@KIND
#define ESTEREL_INTEGER_@KIND
typedef @SIGNED esterel_integer;
typedef @UNSIGNED esterel_unsigned;
#endif
#ifndef BASIC_TYPES_DEFINED
#define BASIC_TYPES_DEFINED
#ifndef boolean
typedef int boolean;
#endif
#ifndef integer
typedef esterel_integer integer;
#endif
#ifndef string
typedef char *string;
#endif
#endif
