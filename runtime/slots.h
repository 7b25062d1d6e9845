/* Values for callers that know a program's types only at run time.
   No name here or in binding.h is one that the interface of a module called `esterel` has. */

/* Booleans and whole numbers are `whole`, floats and doubles `real`. A string is a `pointer` to its characters,
   and a value of an abstract type a `pointer` to it. */
typedef union {
  long long whole;
  double real;
  void *pointer;
} esterel_slot;

enum { ESTEREL_STARTED = 1, ESTEREL_SUSPENDED = 2, ESTEREL_KILLED = 4 };
