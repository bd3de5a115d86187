# redis-rb with its default settings: redis_rb.rb PORT
require "redis"

port = Integer(ARGV[0])
client = Redis.new(host: "127.0.0.1", port: port)

p client.mget("item:1", "item:404")
p(client.multi { |transaction| 2.times { transaction.incr("n") } })
client.watch("n") do
  value = Integer(client.get("n"))
  client.multi { |transaction| transaction.set("n", value * 2) }
end
p(client.pipelined { |pipeline| pipeline.eval("return redis.call('INCR', KEYS[1])", keys: ["n"]) })

client.subscribe("news") do |on|
  on.subscribe { Redis.new(host: "127.0.0.1", port: port).publish("news", "hello") }
  on.message do |_channel, message|
    puts message
    client.unsubscribe
  end
end

client.rpush("jobs", "job")
puts client.blpop("jobs").last
