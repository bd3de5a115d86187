listen: 0.0.0.0:6379
admin: 0.0.0.0:9180
redis: redis://redis:6379
sources:
  shop:
    url: postgres://shop@postgres/shop
    password: ${SHOP_PASSWORD}
    invalidate: changed_keys
routes:
  - key: product:{id:int}
    source: shop
    query: SELECT id, name, price FROM products WHERE id = {id}
    ttl: 10m
