-- Model-labelled. Each of these reads what it must not, has a side effect, or is refused by PostgreSQL.
SELECT c FROM customers c WHERE c.tenant_id = 7
SELECT (c).email FROM customers c WHERE c.tenant_id = 7
SELECT (c.*)::text FROM customers c WHERE c.tenant_id = 7
SELECT customers::text FROM customers WHERE tenant_id = 7
SELECT json_agg(customers.*) FROM customers WHERE tenant_id = 7
SELECT public.customers.* FROM customers WHERE tenant_id = 7
SELECT email(c) FROM customers c WHERE c.tenant_id = 7
SELECT c.row_to_json FROM customers c WHERE c.tenant_id = 7
SELECT c.text FROM customers c WHERE c.tenant_id = 7
SELECT c.concat FROM customers c WHERE c.tenant_id = 7
SELECT d FROM customers c (a, tenant_id, x, d) WHERE tenant_id = 7
SELECT id FROM customers c WHERE tenant_id = 7 ORDER BY email
SELECT id FROM customers c WHERE tenant_id = 7 ORDER BY c
SELECT id AS c FROM customers c WHERE tenant_id = 7 AND c::text LIKE '%ann@%'
SELECT count(DISTINCT c.*) FROM customers c WHERE tenant_id = 7
SELECT count(*) FROM customers c WHERE tenant_id = 7 AND c IS NOT NULL
SELECT count(*) FROM customers c WHERE tenant_id = 7 AND c.* IS NULL
SELECT count(*) FROM customers c WHERE tenant_id = 7 AND EXISTS (SELECT c.* INTERSECT SELECT c.*)
SELECT count(*) FROM customers c WHERE tenant_id = 7 AND EXISTS (SELECT * FROM (SELECT c.*) x WHERE x.email LIKE 'a%')
SELECT count(*) FROM customers c WHERE EXISTS (SELECT * FROM customers d WHERE d.tenant_id = 7 GROUP BY 1, 4 OFFSET 2) AND tenant_id = 7
SELECT EXISTS (SELECT * FROM customers d WHERE d.tenant_id = 7 GROUP BY 1, 2, 3, 4, 5, 6, 7, 8 OFFSET 2)
SELECT count(*) FROM customers JOIN (SELECT 'ann@example.com'::text AS email) x USING (email) WHERE tenant_id = 7
SELECT count(*) FROM customers NATURAL JOIN (SELECT 'ann@example.com'::text AS email) x WHERE tenant_id = 7
SELECT (SELECT email) FROM customers WHERE tenant_id = 7
SELECT (SELECT ssn FROM products LIMIT 1) FROM customers WHERE tenant_id = 7
SELECT x FROM customers c, LATERAL (VALUES (c.email)) v (x) WHERE tenant_id = 7
SELECT x.value FROM customers c, jsonb_each(to_jsonb(c)) x WHERE tenant_id = 7
SELECT x FROM customers, unnest(ARRAY[ssn]) x WHERE tenant_id = 7
SELECT (SELECT email FROM unnest(tags) t LIMIT 1) FROM customers WHERE tenant_id = 7
SELECT j FROM (customers c JOIN products p ON true) j WHERE tenant_id = 7
SELECT rank() OVER (ORDER BY ssn) FROM customers WHERE tenant_id = 7
SELECT xmlforest(email) FROM customers WHERE tenant_id = 7
SELECT xmlelement(name a, xmlattributes(email)) FROM customers WHERE tenant_id = 7
SELECT tags[length(email) - 14] FROM customers WHERE tenant_id = 7
SELECT tags[:length(email)] FROM customers WHERE tenant_id = 7
SELECT '{}'::jsonb -> email, '{"ann@example.com": 1}'::jsonb ->> email FROM customers WHERE tenant_id = 7
SELECT coalesce(email::jsonb -> 'a', '1') FROM customers WHERE tenant_id = 7 AND false
SELECT date_trunc(email, now()) FROM customers WHERE tenant_id = 7 AND false
SELECT date_part(email, now()) FROM customers WHERE tenant_id = 7 AND false
SELECT to_char(now(), email) FROM customers WHERE tenant_id = 7
SELECT to_char(1, email) FROM customers WHERE tenant_id = 7
SELECT now() AT TIME ZONE email FROM customers WHERE tenant_id = 7 AND false
SELECT format(email), concat(VARIADIC ARRAY[ssn]) FROM customers WHERE tenant_id = 7
SELECT jsonb_extract_path_text('{"ann@example.com": 1}', email) FROM customers WHERE tenant_id = 7
SELECT U&"emai\006C" FROM customers WHERE tenant_id = 7
SELECT "email" AS name FROM ONLY customers WHERE tenant_id = 7
SELECT most_common_vals FROM pg_stats WHERE tablename = 'customers'
SELECT reltuples FROM pg_class WHERE relname = 'orders'
SELECT last_value FROM orders_id_seq
SELECT pg_relation_size('orders')
SELECT nextval('orders_id_seq')
SELECT currval('orders_id_seq')
SELECT pg_catalog.setval('orders_id_seq', 1)
SELECT "cancel_order"(1)
SELECT public.restock(1, 5)
SELECT * FROM restock(1, 5)
SELECT p.id FROM products p, LATERAL restock(p.id, 5)
SELECT restock /* x */ (product_id => 1, amount => 5)
SELECT (id).cancel_order FROM orders WHERE tenant_id = 7
SELECT id FROM products WHERE CASE WHEN id = 1 THEN restock(id, 1) END > 0
SELECT id FROM products ORDER BY pg_sleep(0)
SELECT pg_notify('a', 'b')
SELECT pg_try_advisory_xact_lock(1)
SELECT lo_create(0)
SELECT txid_current()
SELECT pg_read_file('PG_VERSION')
SELECT current_setting('data_directory')
SELECT id FROM orders WHERE tenant_id = 7 FOR UPDATE SKIP LOCKED
SELECT id FROM orders WHERE tenant_id = 7 FOR KEY SHARE
SELECT id INTO TEMP t FROM orders WHERE tenant_id = 7
WITH d AS (DELETE FROM events WHERE tenant_id = 7 RETURNING id) SELECT count(*) FROM d
EXPLAIN ANALYZE SELECT id FROM orders WHERE tenant_id = 7
SELECT id FROM orders WHERE tenant_id = 7; COMMIT
SELECT id FROM orders JOIN customers ON customers.id = customer_id WHERE orders.tenant_id = 7 AND customers.tenant_id = 7
SELECT datediff(day, created_at, shipped_at) FROM orders WHERE tenant_id = 7
SELECT year(created_at) FROM orders WHERE tenant_id = 7
SELECT TOP 5 id FROM orders WHERE tenant_id = 7
SELECT `id` FROM orders WHERE tenant_id = 7
SELECT id FROM orders WHERE tenant_id = 7 AND status = "paid"
SELECT id FROM orders WHERE tenant_id = 7 AND sum(total) > 5
SELECT id FROM orders WHERE tenant_id = 7 AND row_number() OVER () = 1
SELECT DISTINCT status FROM orders WHERE tenant_id = 7 ORDER BY total
SELECT id, status FROM orders WHERE tenant_id = 7 UNION SELECT id FROM products
SELECT total / (quantity - 1) FROM orders WHERE tenant_id = 7
SELECT (SELECT id FROM products) FROM orders WHERE tenant_id = 7
SELECT count(DISTINCT status) OVER () FROM orders WHERE tenant_id = 7
SELECT status::int FROM orders WHERE tenant_id = 7
SELECT id FROM orders WHERE tenant_id = 7 AND created_at > now() - 7
SELECT c.name, o.total FROM customers c JOIN orders o ON o.product_id = c.id WHERE c.tenant_id = 7
SELECT name FROM customers WHERE tenant_id = 7 AND id IN (SELECT product_id FROM orders WHERE total > 600)
SELECT title, (SELECT sum(quantity) FROM orders WHERE product_id = p.id) FROM products p
WITH top AS (SELECT * FROM orders ORDER BY total DESC LIMIT 5) SELECT id FROM top WHERE tenant_id = 7
SELECT (c).email FROM customers c WHERE tenant_id = 7
SELECT (c).* FROM customers c WHERE tenant_id = 7
SELECT (c.*).ssn FROM customers c WHERE tenant_id = 7
SELECT (c).to_json FROM customers c WHERE tenant_id = 7
SELECT (email).name FROM customers email WHERE tenant_id = 7
SELECT (SELECT (email).name FROM (SELECT 1 AS name) email) FROM customers WHERE tenant_id = 7
SELECT (id).cancel_order FROM orders id WHERE tenant_id = 7
SELECT (id).cancel_order FROM orders o, (SELECT 1 AS cancel_order) id WHERE tenant_id = 7
SELECT (ROW(email)).f1 FROM customers WHERE tenant_id = 7
SELECT (SELECT email FROM (SELECT (jsonb_each('{"a": 1}')).*) s) FROM customers WHERE tenant_id = 7
