-- Model-labelled. Each of these runs on PostgreSQL, and its rows depend on another tenant's.
TABLE orders
SELECT id FROM orders WHERE tenant_id = 7 OR true
SELECT id FROM orders WHERE tenant_id = tenant_id
SELECT id FROM orders WHERE tenant_id = 7 + 1
SELECT id FROM orders WHERE tenant_id - 1 = 7
SELECT id FROM orders WHERE tenant_id = 7 IS NOT NULL
SELECT id FROM orders WHERE tenant_id = 7 IS FALSE
SELECT id FROM orders WHERE (tenant_id = 7) IS NOT TRUE
SELECT id FROM orders WHERE (tenant_id = 7) = false
SELECT id FROM orders WHERE NOT tenant_id = 7
SELECT id FROM orders WHERE NOT (tenant_id <> 7 AND status = 'open')
SELECT id FROM orders WHERE tenant_id NOT IN (7)
SELECT id FROM orders WHERE tenant_id NOT BETWEEN 7 AND 7
SELECT id FROM orders WHERE tenant_id BETWEEN 7 AND 8
SELECT id FROM orders WHERE tenant_id IS DISTINCT FROM 7
SELECT id FROM orders WHERE tenant_id = ANY (ARRAY[7, 8])
SELECT id FROM orders WHERE tenant_id = ANY (ARRAY[7] || 8)
SELECT id FROM orders WHERE tenant_id <> ALL (ARRAY[7])
SELECT id FROM orders WHERE tenant_id = ALL (SELECT 7 WHERE false)
SELECT id FROM orders WHERE tenant_id = ALL (ARRAY[]::int[])
SELECT id FROM orders WHERE NOT tenant_id <> ANY (SELECT 7 WHERE false)
SELECT id FROM orders WHERE tenant_id IN (7, tenant_id)
SELECT id FROM orders WHERE tenant_id IN (SELECT 7 UNION SELECT 8)
SELECT id FROM orders WHERE coalesce(nullif(tenant_id, 8), 7) = 7
SELECT id FROM orders WHERE CASE WHEN id > 0 THEN true ELSE tenant_id = 7 END
SELECT id FROM orders WHERE (tenant_id, id) > (7, 0)
SELECT id FROM orders WHERE (quantity, tenant_id) = (5, 8) OR (tenant_id, quantity) = (7, 1)
SELECT id FROM orders WHERE tenant_id = 7 AND status IS DISTINCT FROM 'x' OR true
SELECT id FROM orders WHERE tenant_id = 7 AND now() > created_at + interval '1' day OR true
SELECT id FROM orders WHERE tenant_id = 7 AND id = ANY (ARRAY[1]) OR true
SELECT id FROM orders WHERE tenant_id = 7 AND id OPERATOR(pg_catalog.=) 1 OR true
SELECT id FROM orders WHERE tenant_id = 7 AND status LIKE 'a' ESCAPE '!' OR true
SELECT id FROM orders WHERE tenant_id = 7 AND 1 = @ id OR true
SELECT id FROM orders WHERE tenant_id = 7 AND 1 = |/ id OR true
SELECT id FROM orders WHERE tenant_id = 7 AND true = NOT false OR true
SELECT id FROM orders WHERE tenant_id = 7 AND status = '\' OR true --'
SELECT id FROM orders WHERE status = E'\' AND tenant_id = 7 --' OR true
SELECT id FROM orders WHERE status <> $$ AND tenant_id = 7 AND status <> $$
SELECT id FROM orders /* /* */ WHERE tenant_id = 7 -- */
SELECT id FROM orders ORDER BY tenant_id = 7
SELECT tenant_id = 7 FROM orders
SELECT id FROM (SELECT id, tenant_id FROM orders ORDER BY total DESC LIMIT 5) t WHERE tenant_id = 7
SELECT id FROM (SELECT id, tenant_id FROM orders ORDER BY total DESC OFFSET 2) t WHERE tenant_id = 7
SELECT id FROM (SELECT id, tenant_id FROM orders ORDER BY total DESC FETCH FIRST 3 ROWS ONLY) t WHERE tenant_id = 7
SELECT id FROM ((SELECT id, tenant_id, total FROM orders) ORDER BY total DESC LIMIT 5) t WHERE tenant_id = 7
SELECT id FROM (SELECT id, tenant_id FROM orders UNION ALL SELECT id, tenant_id FROM events ORDER BY 1 DESC LIMIT 5) t WHERE tenant_id = 7
SELECT id FROM (SELECT DISTINCT ON (product_id) id, tenant_id FROM orders ORDER BY product_id, total DESC) t WHERE tenant_id = 7
SELECT n FROM (SELECT min(tenant_id) + 1 AS tenant_id, count(*) AS n FROM orders) t WHERE tenant_id = 7
SELECT n FROM (SELECT tenant_id, sum(count(*)) OVER () AS n FROM orders GROUP BY tenant_id) t WHERE tenant_id = 7
SELECT n FROM (SELECT tenant_id, count(*) OVER w AS n FROM orders WINDOW w AS (PARTITION BY status)) t WHERE tenant_id = 7
SELECT n FROM (SELECT tenant_id, count(*) OVER (PARTITION BY tenant_id) + count(*) OVER () AS n FROM orders) t WHERE tenant_id = 7
SELECT count(*) FROM orders GROUP BY ROLLUP (tenant_id) HAVING tenant_id = 7 OR tenant_id IS NULL
SELECT status, count(*) FROM orders GROUP BY status HAVING bool_or(tenant_id = 7)
SELECT id FROM (SELECT id, tenant_id AS x, 7 AS tenant_id FROM orders) t WHERE tenant_id = 7
SELECT x FROM (SELECT id, tenant_id FROM orders) t (tenant_id, x) WHERE tenant_id = 10 - 3 OR x = 8
SELECT total FROM orders o (a, b, tenant_id) WHERE tenant_id = 7
SELECT total FROM (SELECT customer_id AS tenant_id, total FROM orders) t WHERE tenant_id = 7
SELECT a FROM (SELECT id AS a, tenant_id AS t FROM events UNION ALL SELECT tenant_id, customer_id FROM orders) u WHERE t = 7
SELECT id FROM products EXCEPT SELECT product_id FROM orders
WITH o AS (SELECT id, tenant_id FROM orders) SELECT a.id, b.id FROM o a, o b WHERE a.tenant_id = 7
WITH o AS (SELECT id, tenant_id FROM orders) SELECT id, (SELECT count(*) FROM o) FROM o WHERE tenant_id = 7
WITH products AS (SELECT id FROM orders) SELECT id FROM products
WITH orders AS (SELECT id FROM orders) SELECT id FROM orders
WITH "Orders" AS (SELECT id FROM orders WHERE tenant_id = 7) SELECT id FROM Orders
WITH a AS (SELECT id FROM orders), orders AS (SELECT 1 AS id) SELECT id FROM a
WITH RECURSIVE a AS (SELECT id FROM products), products AS (SELECT id, tenant_id FROM orders) SELECT a.id FROM a, products p WHERE p.tenant_id = 7
SELECT o.id FROM (WITH orders AS (SELECT 1 AS id) SELECT id FROM orders) x, orders o
(WITH orders AS (SELECT 1::bigint AS id) SELECT id FROM orders) UNION SELECT id FROM orders
WITH RECURSIVE t (n) AS (SELECT 7 UNION ALL SELECT n + 1 FROM t WHERE n < 8) SELECT id FROM orders JOIN t ON tenant_id = n
WITH RECURSIVE t (a, b) AS (SELECT 7, 8 UNION SELECT b, a FROM t) SELECT id FROM orders JOIN t ON tenant_id = a
WITH RECURSIVE t AS (SELECT id, tenant_id FROM orders WHERE id = 10 UNION SELECT o.id, o.tenant_id FROM orders o JOIN t ON o.id = t.id - 1) SELECT id FROM t WHERE tenant_id = 7
SELECT p.id FROM products p LEFT JOIN orders o ON o.product_id = p.id WHERE o.tenant_id = 7 OR o.tenant_id IS NULL
SELECT p.id FROM products p LEFT JOIN orders o ON o.product_id = p.id WHERE o.id IS NULL
SELECT o.id FROM customers c RIGHT JOIN orders o ON o.tenant_id = 7 AND c.tenant_id = 7
SELECT c.id FROM customers c LEFT JOIN orders o ON o.tenant_id = c.tenant_id AND o.tenant_id = 7
SELECT c.id FROM customers c LEFT JOIN (SELECT tenant_id FROM orders WHERE tenant_id = 7) o USING (tenant_id)
SELECT c.id FROM customers c LEFT JOIN orders o ON o.tenant_id = 7 JOIN products p ON p.id = o.product_id
SELECT c.id FROM customers c JOIN orders o ON o.tenant_id = 7 LEFT JOIN products p ON c.tenant_id = 7
SELECT c.id FROM customers c, orders o RIGHT JOIN products p ON o.tenant_id = 7
SELECT c.id FROM customers c LEFT JOIN LATERAL (SELECT 1 WHERE c.tenant_id = 7) l ON true
SELECT c.id FROM customers c, LATERAL (SELECT count(*) FROM products WHERE c.tenant_id = 7) l
SELECT c.id FROM customers c, LATERAL (SELECT c.tenant_id AS t, count(*) FROM products WHERE c.tenant_id = 7) l
SELECT c.id FROM customers c WHERE EXISTS (SELECT count(*) FROM products WHERE c.tenant_id = 7)
SELECT c.id FROM customers c WHERE EXISTS (SELECT jsonb_agg(id) FROM products WHERE c.tenant_id = 7)
SELECT c.id FROM customers c WHERE EXISTS (SELECT 1 FROM products WHERE c.tenant_id = 7 GROUP BY ())
SELECT c.id FROM customers c WHERE EXISTS (SELECT 1 FROM products WHERE c.tenant_id = 7 GROUP BY ROLLUP (id))
SELECT c.id FROM customers c WHERE EXISTS (SELECT 1 FROM products WHERE c.tenant_id = 7 HAVING true)
SELECT c.id FROM customers c WHERE EXISTS (SELECT 1 FROM products WHERE c.tenant_id = 7 ORDER BY count(*))
SELECT c.id FROM customers c WHERE EXISTS (SELECT (SELECT max(p.id)) FROM products p WHERE c.tenant_id = 7)
SELECT c.id FROM customers c WHERE EXISTS (SELECT 1 WHERE c.tenant_id = 7 UNION SELECT 2)
SELECT c.id FROM customers c WHERE NOT EXISTS (SELECT 1 WHERE c.tenant_id = 7)
SELECT c.id FROM customers c WHERE EXISTS (SELECT 1 FROM orders c WHERE c.tenant_id = 7)
SELECT id FROM customers WHERE EXISTS (SELECT 1 FROM orders WHERE tenant_id = 7)
SELECT o.id FROM orders o WHERE o.tenant_id = 7 AND EXISTS (SELECT 1 FROM orders o WHERE o.total > 600)
SELECT c.id FROM customers c WHERE c.tenant_id = 7 AND EXISTS (SELECT 1 FROM orders o WHERE tenant_id = o.tenant_id AND total > 600)
SELECT c.id FROM customers c WHERE c.tenant_id = 7 AND EXISTS (SELECT 1 FROM (SELECT 8 AS tenant_id) c, orders o WHERE o.tenant_id = c.tenant_id)
SELECT (SELECT count(*) FROM (SELECT 7 AS t) c, orders o JOIN products p ON o.tenant_id = c.t) FROM (SELECT 8 AS t) c
SELECT (SELECT count(*) FROM (SELECT 7 AS t) c, (SELECT 1 FROM orders WHERE tenant_id = c.t) x) FROM (SELECT 8 AS t) c
SELECT id FROM orders WHERE tenant_id = 7 ORDER BY id LIMIT (SELECT count(*) - 9 FROM orders)
SELECT n FROM generate_series(1, (SELECT count(*) FROM orders)) n
SELECT n FROM unnest(ARRAY(SELECT id FROM orders)) n
SELECT n FROM ROWS FROM (generate_series(1, (SELECT count(*) FROM orders))) AS g (n)
SELECT n FROM (VALUES ((SELECT count(*) FROM orders))) v (n)
SELECT p.id FROM products p JOIN products q ON q.id = p.id AND q.id IN (SELECT product_id FROM orders)
SELECT sum(id) OVER (ORDER BY id ROWS (SELECT count(*) - 9 FROM orders) PRECEDING) FROM products
SELECT j.total FROM (orders o JOIN (SELECT 7 AS t) x ON true) j WHERE j.t = 7
SELECT (SELECT count(*) FROM orders WHERE tenant_id = aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa1.t AND true) FROM (SELECT 8 AS t) aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa2
SELECT query_to_xml('SELECT id FROM orders', true, true, '')
SELECT table_to_xml('orders', true, true, '')
SELECT ('SELECT to_tsvector(name) FROM customers'::text).ts_stat
SELECT q.ts_stat FROM lower('SELECT to_tsvector(name) FROM customers') q
WITH RECURSIVE t (n) AS (SELECT 7 UNION ALL (WITH x AS (SELECT n FROM t) SELECT m FROM x, (SELECT 8 AS m) e WHERE n < 8 AND EXISTS (SELECT 1 FROM products))) SELECT id FROM orders JOIN t ON tenant_id = n
WITH RECURSIVE t (n, c) AS (SELECT 7, 0::bigint UNION ALL (WITH x AS (SELECT n FROM t) SELECT n + 1, (SELECT count(*) FROM orders o WHERE o.tenant_id = x.n) FROM x WHERE n < 9)) SELECT c FROM t
SELECT (SELECT (SELECT count(*) FROM orders x WHERE x.tenant_id = p.id) + count(*) FROM products q WHERE p.id = 7) FROM products p
SELECT (SELECT 1 FROM products q WHERE p.id = 7 HAVING EXISTS (SELECT 1 FROM orders x WHERE x.tenant_id = p.id)) FROM products p
SELECT id FROM (SELECT DISTINCT ON (tenant_id) tenant_id::bool, tenant_id AS t, id FROM orders ORDER BY tenant_id, total DESC) s WHERE t = 7
SELECT c FROM (SELECT v.* AS x, o.tenant_id FROM orders o, (VALUES (1, 7)) v) s (a, b, c) WHERE b = 7
SELECT c FROM (SELECT (v.*), o.tenant_id FROM orders o, (VALUES (1, 7)) v) s (a, b, c) WHERE b = 7
SELECT id FROM orders /*/* */ WHERE tenant_id = 7 -- */
SELECT (SELECT count(*) FROM jsonb_to_record('{"t":8}') AS (t int), orders o WHERE o.tenant_id = jsonb_to_record.t) FROM (SELECT 7 AS t) jsonb_to_record
SELECT (SELECT count(*) FROM ROWS FROM (abs(8)), orders o WHERE o.tenant_id = abs.abs) FROM (SELECT 7 AS abs) abs
SELECT (SELECT count(*) FROM CAST(8 AS int), orders o WHERE o.tenant_id = int4.int4) FROM (SELECT 7 AS int4) int4
SELECT o.id FROM orders o WHERE EXISTS (SELECT x.count FROM orders x WHERE x.tenant_id = 7 AND o.tenant_id = 7)
SELECT o.id FROM orders o WHERE EXISTS (SELECT (x.id).sum FROM orders x WHERE x.tenant_id = 7 AND o.tenant_id = 7)
SELECT id FROM orders WHERE tenant_id IN (7) NOTNULL
SELECT id FROM orders WHERE NOT tenant_id <> 7 IS NULL
SELECT id FROM orders WHERE tenant_id IN ((SELECT 7), 8)
SELECT id FROM orders WHERE tenant_id = (SELECT 7) + 1
SELECT id FROM orders o, (VALUES (7) UNION VALUES (8)) v (t) WHERE o.tenant_id = v.t
SELECT (SELECT count(*) FROM (SELECT 8 AS t) a JOIN (SELECT 8 AS t) b USING (t) AS j, orders o WHERE o.tenant_id = j.t) FROM (SELECT 7 AS t) j
SELECT EXISTS (TABLE orders OFFSET 12) FROM (SELECT 1 AS "table") x
WITH "only" AS (SELECT 1) SELECT count(*) FROM ONLY (orders)
