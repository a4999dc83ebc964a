// Times E2B's SDK for hosting.py, which asks with one line at a time and gets one line back.
// Usage: node hosting.js NODE_MODULES
const { createInterface } = require("node:readline");
const { Sandbox } = require(require.resolve("e2b", { paths: [process.argv[2]] }));

async function main() {
  for await (const wish of createInterface({ input: process.stdin })) {
    const start = performance.now();
    const sandbox = await Sandbox.create({ timeoutMs: 3_600_000 });
    await sandbox.commands.run("true");
    const took = performance.now() - start;
    if (wish !== "keep") await sandbox.kill();
    console.log(took);
  }
}

main();
