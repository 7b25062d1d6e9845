/* Follows a user's file, and makes the C compiler write into the object file how it sees the types of that file. */

/* The class of a type is that of `__builtin_classify_type`, or 99 for a structure that is not the `wanted` one.
   The target of what is no pointer is void. */
#ifdef __cplusplus
extern "C++" {
template <class T> struct esterel_form {
  enum { esterel_class = __builtin_classify_type(*(T *)0), esterel_size = sizeof(T) };
};
template <> struct esterel_form<void> {
  enum { esterel_class, esterel_size };
};
template <class T> struct esterel_form<const T> : esterel_form<T> {};
template <class T> struct esterel_pointer { typedef void esterel_target; };
template <class T> struct esterel_pointer<T *> { typedef T esterel_target; };
template <class T> struct esterel_pointer<T *const> { typedef T esterel_target; };
}
#define ESTEREL_CLASS(type, wanted) esterel_form<type>::esterel_class
#define ESTEREL_SIZE(type) esterel_form<type>::esterel_size
#define ESTEREL_TARGET(type) esterel_pointer<type>::esterel_target
#else
#define ESTEREL_SAME __builtin_types_compatible_p
#define ESTEREL_VALUE(type) __builtin_choose_expr(ESTEREL_SAME(type, void), (char)0, *(type *)0)
#define ESTEREL_CLASSIFY(type) (ESTEREL_SAME(type, void) ? 0 : __builtin_classify_type(ESTEREL_VALUE(type)))
#define ESTEREL_CLASS(type, wanted) \
  (ESTEREL_CLASSIFY(type) >= 12 && !ESTEREL_SAME(type, wanted) ? 99 : ESTEREL_CLASSIFY(type))
#define ESTEREL_SIZE(type) sizeof(ESTEREL_VALUE(type))
#define ESTEREL_TARGET(type) \
  __typeof__(*__builtin_choose_expr(ESTEREL_CLASSIFY(type) == 5, ESTEREL_VALUE(type), (void *)0))
#endif

/* Two words by which Python finds the record, then the number of the probe, and how many numbers follow. */
#define ESTEREL_RECORD(...) \
  static const unsigned esterel_record[] __attribute__((__used__)) = {0xe57e2e1u, 0x920be5u, __VA_ARGS__};
