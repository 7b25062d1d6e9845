// Runs a flat image on the Cortex-M0+ of rp2040js, and prints the cycles of each instant.
// The image starts its clock with `bkpt 1`, stops it with `bkpt 2`, ends an instant with `bkpt 3`, and
// ends with `bkpt 4`.
const fs = require("fs");
const { RP2040 } = require("rp2040js");

const chip = new RP2040();
chip.flash.set(fs.readFileSync(process.argv[2]));
chip.core.SP = 0x20040000;
chip.core.PC = 0x10000000;
const instants = [];
let started = 0, spent = 0, running = true;
chip.onBreak = (code) => {
  if (code === 1) started = chip.core.cycles + 1;
  else if (code === 2) spent += chip.core.cycles - started;
  else if (code === 3) { instants.push(spent); spent = 0; }
  else running = false;
};
while (running) chip.core.executeInstruction();
console.log(instants.join(" "));
