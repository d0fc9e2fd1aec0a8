// Spends its time in a function that the JIT compiles.
function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function repeat() {
  while (process.cpuUsage().user < 600_000) fibonacci(27);
}

repeat();
console.log(process.pid);
