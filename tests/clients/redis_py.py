"""redis-py with its default settings: redis_py.py PORT [cluster]"""

import sys

import redis

connect = redis.RedisCluster if sys.argv[2:] == ["cluster"] else redis.Redis
client = connect(host="127.0.0.1", port=int(sys.argv[1]))

print(client.get("item:1").decode(), client.get("item:404"))

if connect is redis.RedisCluster:
    print(len(client.get_nodes()), client.get_default_node().port == int(sys.argv[1]))
    pipeline = client.pipeline()
    for number in range(100):
        pipeline.incr(f"n{number}")
    print(sum(pipeline.execute()))
    sys.exit()

print(client.pipeline().incr("n").incr("n").execute())


def double(pipeline):
    value = int(pipeline.get("n"))
    pipeline.multi()
    pipeline.set("n", value * 2)


client.transaction(double, "n")
print(client.register_script("return redis.call('INCR', KEYS[1])")(keys=["n"]))

with client.lock("lock", timeout=60) as lock:
    print(lock.owned())

subscriber = client.pubsub()
subscriber.subscribe("news")
messages = subscriber.listen()
next(messages)
client.publish("news", "hello")
print(next(messages)["data"].decode())

client.rpush("jobs", "job")
print(client.blpop("jobs")[1].decode())
