// The usual Gray-coded FIFO, written directly. It has the ports and the timing of fifo.strl.
module Plain #(parameter BITS = 8) (
  input  wire WriteClock, WriteClock_rst, ReadClock, ReadClock_rst,
  input  wire Put,
  input  wire [7:0] Put_value,
  input  wire Get,
  output wire Full, Empty,
  output reg  Got,
  output reg  [7:0] Got_value
);
  reg [7:0] cells [0:(1 << BITS) - 1];
  reg [BITS:0] written, written_gray, taken, taken_gray;
  (* ASYNC_REG = "TRUE" *) reg [BITS:0] written_first, written_seen, taken_first, taken_seen;

  wire [BITS:0] written_next = written + 1'b1, taken_next = taken + 1'b1;
  wire write = Put & ~Full, read = Get & ~Empty;
  assign Full = written_gray == {~taken_seen[BITS:BITS - 1], taken_seen[BITS - 2:0]};
  assign Empty = taken_gray == written_seen;

  always @(posedge WriteClock) begin
    if (write) cells[written[BITS - 1:0]] <= Put_value;
    if (WriteClock_rst) begin
      {written, written_gray, taken_first, taken_seen} <= 0;
    end else begin
      if (write) {written, written_gray} <= {written_next, written_next ^ (written_next >> 1)};
      {taken_seen, taken_first} <= {taken_first, taken_gray};
    end
  end

  always @(posedge ReadClock) begin
    if (read) Got_value <= cells[taken[BITS - 1:0]];
    if (ReadClock_rst) begin
      {taken, taken_gray, written_first, written_seen, Got} <= 0;
    end else begin
      if (read) {taken, taken_gray} <= {taken_next, taken_next ^ (taken_next >> 1)};
      {written_seen, written_first, Got} <= {written_first, written_gray, read};
    end
  end
endmodule
