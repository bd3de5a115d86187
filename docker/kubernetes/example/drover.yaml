# `listen` keeps its default, localhost:6379, which only this pod reaches.
admin: 0.0.0.0:9180
log:
  format: json
redis:
  url: redis://redis:6379
  password_file: /run/secrets/drover/redis-password
sources:
  shop:
    url: postgres://shop@postgres/shop
    password_file: /run/secrets/drover/shop-password
routes:
  - key: product:{id:int}
    source: shop
    query: SELECT id, name, price FROM products WHERE id = {id}
    ttl: 10m
