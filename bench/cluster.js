// Times Sandbox.create and a first command for bench/cluster, warm and cold in turn.
// Usage: node cluster.js NODE_MODULES
const { execFileSync } = require("node:child_process");
const { setTimeout: sleep } = require("node:timers/promises");
const { Sandbox } = require(require.resolve("e2b", { paths: [process.argv[2]] }));

const ROUNDS = 9;
const UNCOUNTED = 2; // while the servers' JVMs warm up
const TARGET = 0.25;

/** Until the pool's pod is the only one, and has had time to answer the servers. */
async function awaitPool() {
  const pods = () =>
    execFileSync("kubectl", ["-n", "berm-sandboxes", "get", "pods", "--no-headers"], {
      stdio: "pipe",
    });
  while (!/^berm-pool-\d+ +2\/2 +Running .*\n$/.test(pods())) await sleep(500);
  await sleep(3000);
}

async function create(template) {
  await awaitPool();
  const start = performance.now();
  const sandbox = await Sandbox.create(template);
  await sandbox.commands.run("true");
  const took = performance.now() - start;
  await sandbox.kill();
  return took;
}

async function main() {
  const times = { base: [], cold: [] };
  for (let round = 0; round < UNCOUNTED + ROUNDS; round++) {
    for (const template in times) times[template].push(await create(template));
  }
  const [warm, cold] = Object.values(times).map(
    (all) => all.slice(UNCOUNTED).sort((a, b) => a - b)[ROUNDS >> 1],
  );
  const ratio = warm / cold;
  console.log(`| Create and run \`true\`, median of ${ROUNDS}, ms | Warm | Cold | Ratio | Target | |
|---|---|---|---|---|---|
| Kubernetes | ${warm.toFixed(0)} | ${cold.toFixed(0)} | ${ratio.toFixed(2)} | at most ${TARGET} | ${ratio <= TARGET ? "met" : "**missed**"} |`);
}

main();
