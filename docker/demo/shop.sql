CREATE TABLE products (
  id bigint PRIMARY KEY,
  name text NOT NULL,
  price numeric(10, 2) NOT NULL
);

INSERT INTO products SELECT n, 'Product ' || n, 5 + n % 95 FROM generate_series(1, 1000) AS n;

-- Drover deletes each key that is named on this channel, once the transaction commits.
CREATE FUNCTION product_changed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  PERFORM pg_notify('changed_keys', 'product:' || id) FROM unnest(ARRAY[OLD.id, NEW.id]) AS id WHERE id IS NOT NULL;
  RETURN NULL;
END
$$;

CREATE TRIGGER product_changed AFTER INSERT OR UPDATE OR DELETE ON products
  FOR EACH ROW EXECUTE FUNCTION product_changed();
