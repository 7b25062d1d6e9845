#include <systemc>
#ifndef ESTEREL_TEXT
#define ESTEREL_TEXT
#include <string>
/* The type of a port needs an sc_trace, which std::string lacks. */
struct esterel_text : std::string {
  using std::string::string;
};
inline void sc_trace(sc_core::sc_trace_file *, const esterel_text &, const std::string &) {}
#endif
