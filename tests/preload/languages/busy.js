// Spends its time in a function that the JIT compiles.
function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

// The time counts from here, since node's own start takes longer on some machines.
function repeat() {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < 800_000) fibonacci(27);
}

repeat();
console.log(process.pid);
