// node-redis with its default settings: node_redis.js PORT
import { createClient } from "redis";

const client = await createClient({ url: `redis://127.0.0.1:${process.argv[2]}` }).connect();
const other = await client.duplicate().connect();
const show = (value) => console.log(JSON.stringify(value));

show(await client.mGet(["item:1", "item:404"]));
show(await client.multi().incr("n").incr("n").exec());
await client.watch("n");
const doubled = String((await client.get("n")) * 2);
await client.multi().set("n", doubled).exec();
show(await client.eval("return redis.call('INCR', KEYS[1])", { keys: ["n"] }));

const [job] = await Promise.all([other.blPop("jobs", 0), client.rPush("jobs", "job")]);
show(job.element);

let deliver;
const message = new Promise((resolve) => (deliver = resolve));
await other.subscribe("news", deliver);
await client.publish("news", "hello");
show(await message);

await Promise.all([other.close(), client.close()]);
