// stimulus: In = ($random & 63) == 0
module Plain(input clk, rst, In, input signed [11:0] In_value, output Result, output [11:0] Result_value, output Timeout, Ready);
  localparam IDLE = 0, WAIT = 1, RUN = 2, DONE = 3;
  reg [1:0] s; reg [11:0] a, b; reg [6:0] t; reg second;
  wire [11:0] size = In_value[11] ? -In_value : In_value;
  wire [12:0] diff = a - b;
  assign Timeout = s == WAIT && t == 100, Ready = s == IDLE || s == WAIT && !Timeout, Result = s == DONE, Result_value = a;
  always @(posedge clk) begin
    t <= s == WAIT ? t + 1'b1 : 7'd0;
    case (s)
      IDLE: begin a <= size; second <= 0; if (In) s <= WAIT; end
      WAIT: begin b <= size; if (Timeout) s <= IDLE; else if (In) s <= RUN; end
      RUN: if (b == 0) begin second <= 1; s <= second ? DONE : WAIT; end
           else if (!diff[12]) a <= diff[11:0]; else begin a <= b; b <= a; end
      DONE: s <= IDLE;
    endcase
    if (rst) s <= IDLE;
  end
endmodule
