#ifdef __GNUC__
#define ESTEREL_EXPECT(condition, usual) __builtin_expect(condition, usual)
#define ESTEREL_INLINE __attribute__((__always_inline__, __unused__)) static inline
#else
#define ESTEREL_EXPECT(condition, usual) (condition)
#define ESTEREL_INLINE static inline
#endif

/* Users' headers repeat the typedefs, and their programs may compare what cannot differ. This ends with the file. */
#if defined(__clang__)
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wtypedef-redefinition"
#pragma clang diagnostic ignored "-Wtautological-compare"
#pragma clang diagnostic ignored "-Wself-assign"
#pragma clang diagnostic ignored "-Wstrict-prototypes"
#pragma clang diagnostic ignored "-Wdeprecated-non-prototype"
#elif defined(__GNUC__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wbool-compare"
#pragma GCC diagnostic ignored "-Wbool-operation"
#pragma GCC diagnostic ignored "-Wdiv-by-zero"
#endif
