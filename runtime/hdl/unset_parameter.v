generate if (^{name} === 1'bx) begin : {name}$unset
`ifdef YOSYS
  // Yosys would miss a module even where the parameter is set. This stops it only if it is not.
  reg must_be_set$ = {clock};
  always @(posedge {clock}) must_be_set$ <= 1'b0;
`else
  parameter_{name}_must_be_set missing$ ();
`endif
end endgenerate
