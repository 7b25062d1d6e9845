/* This file has two bodies that react alike: one for a small chip, and a larger one that a desktop runs faster. */
#ifndef ESTEREL_SMALL_CHIP
#if defined __AVR__ || defined __MSP430__ || defined __XTENSA__ || defined __SDCC || defined __XC || \
    defined __IAR_SYSTEMS_ICC__ || defined __ARM_ARCH_PROFILE && __ARM_ARCH_PROFILE == 77 /* 'M' */ || \
    defined __riscv && __riscv_xlen == 32 || defined __SIZEOF_POINTER__ && __SIZEOF_POINTER__ < 4
#define ESTEREL_SMALL_CHIP 1
#else
#define ESTEREL_SMALL_CHIP 0
#endif
#endif
