// ioredis with its default settings: ioredis.js PORT [caller]
import { once } from "node:events";
import Redis from "ioredis";

const client = new Redis(Number(process.argv[2]), "127.0.0.1");
const show = (value) => console.log(JSON.stringify(value));

// Many requests of one server do the usual get, compute, set, all on one connection and at different moments.
async function cacheAside() {
  let computed = 0;
  const request = async () => {
    const cached = await client.get("item:1");
    if (cached !== null) return cached;
    computed += 1;
    await new Promise((resolve) => setTimeout(resolve, 50));
    await client.set("item:1", "computed");
    return "computed";
  };
  const first = request();
  while (computed === 0) await new Promise(setImmediate);
  const values = await Promise.all([first, ...Array.from({ length: 100 }, request)]);
  show([computed, ...new Set(values)]);
}

async function tour() {
  show(await Promise.all([client.get("item:1"), client.get("item:404")]));
  show((await client.multi().incr("n").incr("n").exec()).map(([, value]) => value));
  await client.watch("n");
  const value = Number(await client.get("n"));
  await client.multi().set("n", value * 2).exec();
  client.defineCommand("bump", { numberOfKeys: 1, lua: "return redis.call('INCR', KEYS[1])" });
  show(await client.bump("n"));

  const other = client.duplicate();
  const job = other.blpop("jobs", 0);
  await client.rpush("jobs", "job");
  show((await job)[1]);

  await other.subscribe("news");
  const [[, message]] = await Promise.all([once(other, "message"), client.publish("news", "hello")]);
  show(message);
  await other.quit();
}

await (process.argv[3] === "caller" ? cacheAside() : tour());
await client.quit();
