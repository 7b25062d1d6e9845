module Plain(input clk, rst, Angle, input signed [15:0] Angle_value, input Taken,
  output Ready, Cos, output signed [15:0] Cos_value, output Sin, output signed [15:0] Sin_value);
  reg idle, turn, done; reg [3:0] i; reg signed [15:0] x, y; reg [14:0] z;  // folded, the angle needs 15 bits
  reg [13:0] arctan;
  always @* case (i)
    0: arctan = 8192; 1: arctan = 4836; 2: arctan = 2555; 3: arctan = 1297; 4: arctan = 651; 5: arctan = 326; 6: arctan = 163;
    7: arctan = 81; 8: arctan = 41; 9: arctan = 20; 10: arctan = 10; 11: arctan = 5; 12: arctan = 3; 13: arctan = 1;
    default: arctan = 'bx;
  endcase
  wire back = z[14], forth = !back, last = &{i[3:2], i[0]};
  wire [15:0] dx = y >>> i, dy = x >>> i;
  assign Ready = idle, Cos = done, Sin = done, Cos_value = x, Sin_value = y;
  always @(posedge clk) begin
    i <= idle ? 4'd0 : i + 1'b1;
    z <= idle ? Angle_value[14:0] : z + ({1'b0, arctan} ^ {15{forth}}) + forth;
    if (idle) begin x <= ^Angle_value[15:14] ? -16'sd9949 : 16'sd9949; y <= 0; end
    else if (turn) begin x <= x + (dx ^ {16{forth}}) + forth; y <= y + (dy ^ {16{back}}) + back; end
    idle <= idle && !Angle || done && Taken;
    turn <= idle && Angle || turn && !last;
    done <= turn && last || done && !Taken;
    if (rst) begin idle <= 1; {turn, done} <= 0; end
  end
endmodule
