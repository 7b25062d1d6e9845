// stimulus: In = ($random & 31) == 0
module Plain(input clk, rst, In, input [7:0] In_value, input Taken, output Ready, Out, output [7:0] Out_value);
  localparam FILL = 0, FLAG = 1, LEN = 2, FETCH = 3, DATA = 4, SUM = 5;
  reg [2:0] s; reg [4:0] length, i; reg [7:0] sum, q; reg [5:0] t;
  (* no_rw_check *) reg [7:0] buffer [0:63];
  wire late = t == 50, take = Ready && In;
  assign Ready = s == FILL && !late, Out = s != FILL && s != FETCH;
  assign Out_value = s == FLAG ? 8'h7E : s == LEN ? length : s == DATA ? q : sum;
  always @(posedge clk) begin
    t <= Ready && !In ? t + 1'b1 : 6'd0;
    if (take) begin buffer[length] <= In_value; sum <= sum + In_value; length <= length + 1'b1; end
    if (s == FETCH) begin q <= buffer[i]; i <= i + 1'b1; end
    case (s)
      FILL: begin i <= 0; if (take && &length[3:0] || late && length != 0) s <= FLAG; end
      FLAG: if (Taken) s <= LEN;
      LEN: if (Taken) s <= FETCH;
      FETCH: s <= DATA;
      DATA: if (Taken) s <= i == length ? SUM : FETCH;
      SUM: if (Taken) s <= FILL;
    endcase
    if (rst || s == SUM && Taken) begin length <= 0; sum <= 0; end
    if (rst) begin s <= FILL; t <= 0; end
  end
endmodule
