# Drover in front of Redis and a small PostgreSQL shop. From this folder:
#
#   docker compose up --build --detach
#   docker compose exec redis redis-cli -h drover GET product:1
#   docker compose exec postgres psql -U shop -c 'UPDATE products SET price = 9.50 WHERE id = 1'
#   docker compose exec redis redis-cli -h drover GET product:1
#   docker compose exec drover drover top
#   docker compose down --volumes
name: drover-demo

services:
  drover:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      SHOP_PASSWORD: &password demo
    volumes:
      - ./demo/drover.yaml:/etc/drover/drover.yaml:ro
    ports:
      - 127.0.0.1:6380:6379
      - 127.0.0.1:9180:9180
    read_only: true
    cap_drop: [ALL]
    depends_on:
      redis: {condition: service_healthy}
      postgres: {condition: service_healthy}

  redis:
    image: redis:7
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 1s
      retries: 60

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: shop
      POSTGRES_PASSWORD: *password
    volumes:
      - ./demo/shop.sql:/docker-entrypoint-initdb.d/shop.sql:ro
    healthcheck:
      # Over TCP: the server that runs shop.sql listens only on a Unix socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=shop]
      interval: 1s
      retries: 60
