// V8 checks WebAssembly's bounds by guard page. With an argument, this aborts afterwards.
const bytes = [
  [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
  [1, 6, 1, 0x60, 1, 0x7f, 1, 0x7f], // type: i32 -> i32
  [3, 2, 1, 0], // one function
  [5, 3, 1, 0, 1], // one page of memory
  [7, 5, 1, 1, 0x66, 0, 0], // export "f"
  [10, 9, 1, 7, 0, 0x20, 0, 0x28, 2, 0, 0x0b], // i32.load (local.get 0)
].flat();
const load = new WebAssembly.Instance(new WebAssembly.Module(new Uint8Array(bytes))).exports.f;

try {
  if (process.env.PLUGIN) process.dlopen({ exports: {} }, process.env.PLUGIN);
} catch (error) {
  if (!/self-register/.test(error.message)) throw error;
}

let caught = 0;
for (let i = 0; i < 100; i++) {
  try {
    load(1 << 20);
  } catch (error) {
    caught += error instanceof WebAssembly.RuntimeError;
  }
}
if (process.argv[2]) process.abort();
console.log(caught === 100 ? "survived" : `caught ${caught}`);
