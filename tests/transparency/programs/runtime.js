// Workers, children, signals, and the faults by which V8 checks WebAssembly's bounds.
const { execFileSync } = require("child_process");
const { Worker } = require("worker_threads");

// (module (memory 1) (func (export "load") (param i32) (result i32) (i32.load (local.get 0))))
const binary = "0061736d0100000001060160017f017f030201000503010001070801046c6f616400000a0901070020002802000b";
const { load } = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(binary, "hex"))).exports;
let traps = 0;
for (let i = 0; i < 500; i++) {
  try {
    load(1 << 20);
  } catch {
    traps++;
  }
}
console.log("traps", traps);

const recurse = () => 1 + recurse();
try {
  recurse();
} catch (error) {
  console.log(error.message);
}
console.log(execFileSync("env").toString());

const worker = new Worker("let sum = 0; for (let i = 0; i < 3e7; i++) sum += i;", { eval: true });
const staying = setInterval(() => {}, 1000);
worker.on("exit", () => process.kill(process.pid, "SIGUSR2"));
process.on("SIGUSR2", (name) => {
  console.log(name);
  clearInterval(staying);
  process.exitCode = 4;
});
