module Plain(input clk, rst, Sample, input signed [9:0] Sample_value, output Ready, Result, output signed [11:0] Result_value);
  localparam CLEAR = 0, IDLE = 1, READ = 2, ADD = 3, DONE = 4;
  reg [2:0] s; reg [4:0] newest, at, n; reg signed [17:0] sum; reg signed [9:0] x; reg signed [3:0] k;
  (* no_rw_check *) reg [9:0] line [0:31];
  always @* case (n[2:0]) 0, 7: k = 1; 1, 6: k = -2; 2, 5: k = 3; default: k = 7; endcase
  assign Ready = s == IDLE, Result = s == DONE;
  assign Result_value = &sum[17:15] || ~|sum[17:15] ? sum[15:4] : {sum[17], {11{!sum[17]}}};
  wire write = s == CLEAR || s == IDLE && Sample;
  always @(posedge clk) begin
    if (write) begin line[newest] <= s == CLEAR ? 10'd0 : Sample_value; newest <= newest + 1'b1; end
    if (s == READ) x <= line[at];
    case (s)
      CLEAR: if (&newest) s <= IDLE;
      IDLE: begin at <= newest; sum <= 0; n <= 0; if (Sample) s <= READ; end
      READ: s <= ADD;
      ADD: begin sum <= sum + x * k; at <= at - 1'b1; n <= n + 1'b1; s <= &n ? DONE : READ; end
      DONE: s <= IDLE;
    endcase
    if (rst) begin s <= CLEAR; newest <= 0; end
  end
endmodule
