#ifndef ESTEREL_TYPES
#define ESTEREL_TYPES
#if defined __INT_MAX__ && (__INT_MAX__ >= 2147483647)
typedef int esterel_int32;
typedef unsigned int esterel_word;
#else
#include <limits.h>
#if defined INT_MAX && (INT_MAX >= 2147483647)
typedef int esterel_int32;
typedef unsigned int esterel_word;
#else
typedef long esterel_int32;
typedef unsigned long esterel_word;
#endif
#endif
#ifndef STRLEN
enum { STRLEN = 81 };
#endif
#endif
#ifndef BASIC_TYPES_DEFINED
#define BASIC_TYPES_DEFINED
#ifndef boolean
typedef int boolean;
#endif
#ifndef integer
typedef @INTEGER integer;
#endif
#ifndef string
typedef char *string;
#endif
#endif
