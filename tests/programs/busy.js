// Compiled code, timers, a worker thread and a child process.
'use strict';
const { execSync } = require('child_process');
const { Worker } = require('worker_threads');

let sum = 0;
for (let i = 0; i < 3e6; i++) sum = (sum + String(i).length * i) % 1000003;
console.log(sum, execSync('echo child').toString());
new Worker('require("worker_threads").parentPort.postMessage(42)', { eval: true })
  .on('message', (answer) => setTimeout(() => console.log(answer), 10));
