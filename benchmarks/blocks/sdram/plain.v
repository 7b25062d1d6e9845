// stimulus: Request = ($random & 3) == 0
module Plain(input clk, rst, Request, input [19:0] Request_value, input Write, input [15:0] Data_value,
  output Accept, output reg Q, output reg [15:0] Q_value, output reg Ras, Cas, We, A, output reg [11:0] A_value,
  output reg Dq, output reg [15:0] Dq_value, input [15:0] DqIn_value);
  // The refresh timer also paces the power-up. An access and a refresh both take 7 cycles, counted by one Johnson counter.
  reg [8:0] timer; reg [3:0] phase; reg [7:0] column; reg running, due, access, writing;
  wire interval = &{timer[8:7], timer[2:1]}, free = running && !phase[0] && !phase[3];
  wire boot = !running && &timer[7:6];
  wire precharge = boot && timer[4:0] == 8, mode = boot && timer[4:0] == 24;
  wire refresh = boot && (timer[4:0] == 10 || timer[4:0] == 17) || free && due;
  wire strobe = access && phase[1] && !phase[2];
  assign Accept = free && !due && Request;
  always @(posedge clk) begin
    timer <= interval ? 9'd1 : timer + 1'b1;
    due <= interval || due && !free;
    if (boot && &{timer[4:3], timer[0]}) running <= 1;
    phase <= {phase[2] && phase[1], phase[1:0], free ? due || Request : phase[0] && !phase[3]};
    if (free) begin access <= !due; writing <= Write; column <= Request_value[7:0]; Dq_value <= Data_value; end
    A_value <= !running ? (timer[4] ? 12'h020 : 12'h400) : phase[0] ? {4'h4, column} : Request_value[19:8];
    Q_value <= DqIn_value;
    Ras <= precharge || mode || refresh || Accept;
    Cas <= mode || refresh || strobe;
    We <= precharge || mode || strobe && writing;
    A <= precharge || mode || Accept || strobe;
    Dq <= strobe && writing;
    Q <= access && !writing && phase[1] && !phase[0];
    if (rst) {timer, phase, running, due, Ras, Cas, We, A, Dq, Q} <= 0;
  end
endmodule
