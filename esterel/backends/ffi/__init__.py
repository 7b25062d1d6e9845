"""C that implements runtime/slots.h and runtime/engine.h for one program. It follows the program's re-entrant C."""
