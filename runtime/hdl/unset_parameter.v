generate if (^NAME === 1'bx) begin : NAME$unset
`ifdef YOSYS
  // Yosys would miss a module even where the parameter is set. This stops it only if it is not.
  reg must_be_set$ = clk;
  always @(posedge clk) must_be_set$ <= 1'b0;
`else
  parameter_NAME_must_be_set missing$ ();
`endif
end endgenerate
