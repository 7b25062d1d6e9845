MEMORY {
  flash (rx) : ORIGIN = 0x08000000, LENGTH = 16K
  ram (rw) : ORIGIN = 0x20000000, LENGTH = 4K
}
ENTRY(reset)
SECTIONS {
  .text : { LONG(ORIGIN(ram) + LENGTH(ram)) KEEP(*(.vectors)) *(.text*) *(.rodata*) } > flash
  .data : { data_start = .; *(.data*) data_end = .; } > ram AT > flash
  .bss : { *(.bss*) *(COMMON) bss_end = .; } > ram
  data_image = LOADADDR(.data);
}
