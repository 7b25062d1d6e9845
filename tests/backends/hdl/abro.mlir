
hw.module @ABRO(
  in %clk: i1,
  in %rst: i1,
  in %A: i1,
  in %B: i1,
  in %R: i1,
  out O: i1
) {
  %0 = comb.or %await_A, %await_B : i1
  %w = hw.wire %0 : i1  // at abro.strl:8
  %1 = comb.or %halt, %w : i1
  %2 = comb.and %R, %1 : i1
  %3 = comb.or %start, %2 : i1
  %w_1 = hw.wire %3 : i1  // at abro.strl:10
  %4 = hw.constant 1 : i1
  %5 = comb.xor %4, %R : i1
  %6 = comb.and %w, %5 : i1
  %w_2 = hw.wire %6 : i1  // at abro.strl:10
  %7 = comb.and %A, %await_A, %5 : i1
  %8 = comb.xor %4, %await_A : i1
  %9 = comb.and %w_2, %8 : i1
  %10 = comb.or %7, %9 : i1
  %11 = comb.and %B, %await_B, %5 : i1
  %12 = comb.xor %4, %await_B : i1
  %13 = comb.and %w_2, %12 : i1
  %14 = comb.or %11, %13 : i1
  %15 = comb.and %10, %14 : i1
  %O_now = hw.wire %15 : i1  // at abro.strl:6
  %16 = seq.to_clock %clk
  %17 = hw.constant 0 : i1
  %18 = comb.xor %4, %A : i1
  %19 = comb.and %await_A, %5, %18 : i1
  %20 = comb.or %w_1, %19 : i1
  %21 = comb.xor %4, %B : i1
  %22 = comb.and %await_B, %5, %21 : i1
  %23 = comb.or %w_1, %22 : i1
  %24 = comb.and %halt, %5 : i1
  %25 = comb.or %O_now, %24 : i1
  %26 = comb.mux %rst, %4, %17 : i1
  %27 = comb.mux %rst, %17, %20 : i1
  %28 = comb.mux %rst, %17, %23 : i1
  %29 = comb.mux %rst, %17, %25 : i1
  %start = seq.firreg %26 clock %16 preset 0 : i1  // at abro.strl:4
  %await_A = seq.firreg %27 clock %16 preset 0 : i1  // at abro.strl:10
  %await_B = seq.firreg %28 clock %16 preset 0 : i1  // at abro.strl:10
  %halt = seq.firreg %29 clock %16 preset 0 : i1  // at abro.strl:8
  hw.output %O_now : i1
}
