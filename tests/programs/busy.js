// Compiled code, timers, caught faults, signals, workers and children. The argument is how often.
'use strict';
const { execSync, spawn } = require('child_process');
const { once } = require('events');
const { Worker } = require('worker_threads');

const overflow = () => overflow() + 1;

async function round() {
  let sum = 0;
  for (let i = 0; i < 3e6; i++) sum = (sum + String(i).length * i) % 1000003;
  console.log(sum, execSync('echo child').toString());
  try {
    overflow();
  } catch (error) {
    console.log(error.name);
  }

  const sleeper = spawn('sleep', ['100']);
  sleeper.kill('SIGINT');
  console.log(await once(sleeper, 'exit'));

  const worker = new Worker('require("worker_threads").parentPort.postMessage(42); for (;;);', {
    eval: true,
  });
  const [answer] = await once(worker, 'message');
  await new Promise((resolve) => setTimeout(resolve, 10));
  await worker.terminate();
  console.log(answer);
}

(async () => {
  for (let i = Number(process.argv[2] || 1); i > 0; i--) await round();
})();
