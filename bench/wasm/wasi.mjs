// node wasi.mjs MODULE.wasm [ARGUMENT...] runs a module, and ends stderr with the milliseconds
// that compiling and running took. With COMPILE_ONLY set, it does not run it.
import { readFileSync } from "node:fs";
import { WASI } from "node:wasi";

const args = process.argv.slice(2);
const bytes = readFileSync(args[0]);
const wasi = new WASI({ version: "preview1", args, returnOnExit: true });
const start = performance.now();
const module = new WebAssembly.Module(bytes);
const compiled = performance.now();
if (!process.env.COMPILE_ONLY)
  process.exitCode = wasi.start(new WebAssembly.Instance(module, wasi.getImportObject()));
console.error(compiled - start, performance.now() - compiled);
