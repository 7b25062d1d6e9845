/* An STM32F030, a Cortex-M0, on its 8 MHz clock. The contacts pull PA0 to PA2 to ground, and the loads are on PA4 to
   PA6. It needs no C library. */
#include "board.h"

#define REGISTER(address) (*(volatile unsigned long *)(address))
#define RCC_AHBENR REGISTER(0x40021014)
#define GPIOA_MODER REGISTER(0x48000000)
#define GPIOA_PUPDR REGISTER(0x4800000C)
#define GPIOA_IDR REGISTER(0x48000010)
#define GPIOA_ODR REGISTER(0x48000014)
#define SYSTICK_CONTROL REGISTER(0xE000E010)
#define SYSTICK_RELOAD REGISTER(0xE000E014)

void board_start(void) {
  RCC_AHBENR |= 1ul << 17;  /* the clock of port A */
  GPIOA_PUPDR |= 0x15;      /* pull-ups */
  GPIOA_MODER |= 0x15 << 8; /* outputs */
  SYSTICK_RELOAD = 8000000 / 100 - 1;
  SYSTICK_CONTROL = 7; /* counts the processor's clock, and interrupts */
}

void board_sleep(void) { __asm__ volatile("wfi"); }
unsigned char board_closed_contacts(void) { return ~GPIOA_IDR & 7; }
void board_drive(unsigned char loads) { GPIOA_ODR = (unsigned long)loads << 4; }

extern char data_image[], data_start[], data_end[], bss_end[]; /* from stm32f030.ld */
int main(void);

void reset(void) {
  for (char *byte = data_start; byte < bss_end; byte++) *byte = byte < data_end ? data_image[byte - data_start] : 0;
  main();
}

/* The linker puts the top of the stack before these. */
__attribute__((section(".vectors"), used)) static void (*const vectors[15])(void) = {[0] = reset, [14] = on_tick};
