"""Has the C compiler look at the user's header, as the generated code will include it."""

from esterel.simulate.native.c_host import check_header as check_header
