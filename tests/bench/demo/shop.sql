-- A small shop. Nothing indexes `sales`, so a product's page costs a scan: a query worth caching.
CREATE TABLE products (id integer PRIMARY KEY, name text, price_cents integer);
CREATE TABLE sales (product_id integer, quantity integer);

WITH materials(name) AS (VALUES ('Waxed'), ('Wool'), ('Leather'), ('Canvas'), ('Felt'), ('Linen'), ('Suede'),
                                ('Denim'), ('Tweed'), ('Oilskin')),
     goods(name) AS (VALUES ('hat'), ('coat'), ('boots'), ('gloves'), ('satchel'), ('vest'), ('blanket'),
                            ('saddlebag'), ('belt'), ('swag'))
INSERT INTO products (name) SELECT materials.name || ' ' || goods.name FROM materials, goods;
UPDATE products SET price_cents = 1900 + id * 37 % 90 * 100;

WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 50000)
INSERT INTO sales SELECT 1 + i * i % 997 % 100, 1 + i % 3 FROM n;
