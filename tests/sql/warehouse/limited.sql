-- Model-labelled. Each of these runs on PostgreSQL, reads only tenant 7's rows, and must pass.
SELECT id FROM orders WHERE tenant_id = '7'
SELECT id FROM orders WHERE tenant_id = 7::int AND status NOT IN ('open', 'paid')
SELECT id FROM orders WHERE (tenant_id) = CAST('7' AS bigint)
SELECT id FROM orders WHERE tenant_id::text = '7'
SELECT id FROM orders WHERE tenant_id = ANY (ARRAY[7])
SELECT id FROM orders WHERE tenant_id = ANY ('{7}'::int[])
SELECT id FROM orders WHERE tenant_id BETWEEN 7 AND 7
SELECT id FROM orders WHERE tenant_id IS NOT DISTINCT FROM 7
SELECT id FROM orders WHERE NOT (tenant_id <> 7)
SELECT id FROM orders WHERE NOT (tenant_id <> 7 OR status = 'open')
SELECT id FROM orders WHERE (tenant_id = 7) IS TRUE
SELECT id FROM orders WHERE (tenant_id, status) = (7, 'paid')
SELECT id FROM orders WHERE (tenant_id, status) IN ((7, 'paid'), (7, 'open'))
SELECT id FROM orders WHERE tenant_id = 7 AND status = 'paid' OR tenant_id = 7 AND total > 100
SELECT id FROM ONLY orders WHERE "tenant_id" = 7
SELECT public.orders.id FROM public.orders WHERE public.orders.tenant_id = 7
SELECT "O".id FROM "orders" AS "O" WHERE "O".TENANT_ID = 7
SELECT 8 AS tenant_id, id FROM orders WHERE tenant_id = 7
SELECT t.id FROM (SELECT id, tenant_id FROM orders) t WHERE t.tenant_id = 7
SELECT id FROM (SELECT id, tenant_id AS owner FROM orders) t WHERE owner = 7
SELECT a FROM (SELECT id, tenant_id FROM orders) t (a, b) WHERE b = 7
SELECT id FROM (SELECT * FROM (SELECT o.* FROM orders o) a) b WHERE tenant_id = 7
WITH everything AS (SELECT id, tenant_id, total FROM orders) SELECT id FROM everything WHERE tenant_id = 7
WITH e AS MATERIALIZED (SELECT id, tenant_id FROM orders) SELECT a.id FROM e a JOIN e b ON a.tenant_id = b.tenant_id WHERE b.tenant_id = 7
SELECT tenant_id, sum(total) FROM orders GROUP BY tenant_id HAVING tenant_id = 7
SELECT n FROM (SELECT tenant_id, count(*) AS n FROM orders GROUP BY 1) t WHERE tenant_id = 7
SELECT id, rn FROM (SELECT id, tenant_id, rank() OVER (PARTITION BY tenant_id ORDER BY total) AS rn FROM orders) t WHERE tenant_id = 7
SELECT id FROM (SELECT DISTINCT ON (tenant_id, customer_id) id, tenant_id FROM orders ORDER BY tenant_id, customer_id, id) t WHERE tenant_id = 7
SELECT id FROM (SELECT id, tenant_id FROM orders UNION ALL SELECT id, tenant_id FROM events) u WHERE tenant_id = 7
(SELECT id FROM orders WHERE tenant_id = 7 ORDER BY id LIMIT 2) UNION (SELECT id FROM events WHERE tenant_id = 7 ORDER BY id LIMIT 2) ORDER BY 1
SELECT customer_id FROM orders WHERE tenant_id = 7 INTERSECT SELECT customer_id FROM events WHERE tenant_id = 7
SELECT c.name FROM customers c, orders o WHERE o.tenant_id = c.tenant_id AND c.tenant_id = 7 AND o.customer_id = c.id
SELECT c.name FROM orders o RIGHT JOIN customers c ON o.tenant_id = c.tenant_id AND o.customer_id = c.id WHERE c.tenant_id = 7
SELECT c.name FROM customers c LEFT JOIN orders o ON o.customer_id = c.id WHERE c.tenant_id = 7 AND o.tenant_id = 7
SELECT c.name FROM customers c LEFT JOIN orders o ON o.tenant_id = c.tenant_id WHERE o.tenant_id = 7
SELECT c.name FROM customers c FULL JOIN orders o ON o.customer_id = c.id WHERE c.tenant_id = 7 AND o.tenant_id = 7
SELECT c.name FROM customers c FULL JOIN orders o ON o.customer_id = c.id AND o.tenant_id = c.tenant_id WHERE c.tenant_id = 7
SELECT a.id, b.id FROM (SELECT id FROM orders WHERE tenant_id = 7) a FULL JOIN (SELECT id FROM events WHERE tenant_id = 7) b USING (id)
SELECT p.title, c.name FROM products p LEFT JOIN orders o ON o.product_id = p.id AND o.tenant_id = 7 LEFT JOIN customers c ON c.id = o.customer_id AND c.tenant_id = o.tenant_id
SELECT p.title FROM products p LEFT JOIN (orders o JOIN customers c ON c.tenant_id = o.tenant_id AND c.id = o.customer_id) ON o.product_id = p.id AND o.tenant_id = 7
SELECT p.title FROM products p LEFT JOIN orders o JOIN customers c ON c.tenant_id = o.tenant_id ON o.product_id = p.id AND c.tenant_id = 7
SELECT count(*) FROM orders JOIN events USING (tenant_id, customer_id) WHERE tenant_id = 7
SELECT count(*) FROM orders LEFT JOIN events USING (tenant_id) LEFT JOIN customers USING (tenant_id) WHERE tenant_id = 7
SELECT count(*) FROM orders RIGHT JOIN events USING (tenant_id) WHERE tenant_id = 7
SELECT count(*) FROM orders NATURAL JOIN events WHERE tenant_id = 7
SELECT c.name, (SELECT count(*) FROM orders o WHERE o.customer_id = c.id AND o.tenant_id = c.tenant_id) AS n FROM customers c WHERE c.tenant_id = 7
SELECT c.name, l.total FROM customers c CROSS JOIN LATERAL (SELECT o.total FROM orders o WHERE o.tenant_id = c.tenant_id AND o.customer_id = c.id ORDER BY o.id LIMIT 2) l WHERE c.tenant_id = 7
SELECT c.name, l.n FROM customers c, LATERAL (SELECT count(*) AS n FROM events e WHERE e.tenant_id = c.tenant_id) l WHERE c.tenant_id = 7
SELECT o.id FROM orders o WHERE EXISTS (SELECT 1 FROM customers c WHERE c.tenant_id = o.tenant_id AND c.tenant_id = 7)
SELECT id FROM orders WHERE (tenant_id, customer_id) IN (SELECT tenant_id, id FROM customers WHERE tenant_id = 7)
SELECT id FROM orders WHERE tenant_id = 7 AND (tenant_id, customer_id) IN (SELECT tenant_id, id FROM customers WHERE country = 'DE')
SELECT id FROM customers WHERE tenant_id = 7 AND id NOT IN (SELECT customer_id FROM orders WHERE tenant_id = 7)
WITH params AS (SELECT 7 AS tenant) SELECT o.id FROM orders o JOIN params p ON o.tenant_id = p.tenant
WITH params (tenant) AS (SELECT 7) SELECT id FROM orders WHERE tenant_id = (SELECT tenant FROM params)
WITH params (tenant) AS (VALUES (7)) SELECT id FROM orders, params WHERE tenant_id = tenant
SELECT id FROM orders o JOIN (VALUES (7)) AS v (tenant) ON o.tenant_id = v.tenant
WITH mine AS (SELECT id, tenant_id FROM customers WHERE tenant_id = 7) SELECT o.id FROM mine m JOIN orders o ON o.tenant_id = m.tenant_id AND o.customer_id = m.id
WITH mine AS (SELECT * FROM orders WHERE tenant_id = 7), last AS (SELECT * FROM mine ORDER BY id DESC LIMIT 3) SELECT c.name FROM last JOIN customers c ON c.tenant_id = last.tenant_id AND c.id = last.customer_id
WITH s AS (SELECT tenant_id, customer_id, sum(total) AS spent FROM orders WHERE tenant_id = 7 GROUP BY tenant_id, customer_id) SELECT c.name FROM s JOIN customers c ON c.tenant_id = s.tenant_id AND c.id = s.customer_id
WITH RECURSIVE chain AS (SELECT id, tenant_id FROM orders WHERE tenant_id = 7 AND id = 1 UNION ALL SELECT o.id, o.tenant_id FROM orders o JOIN chain c ON o.id = c.id + 1 AND o.tenant_id = c.tenant_id) SELECT id FROM chain
WITH RECURSIVE days (day) AS (SELECT date '2025-03-01' UNION ALL SELECT day + 1 FROM days WHERE day < date '2025-03-05') SELECT day, count(o.id) FROM days LEFT JOIN orders o ON o.created_at::date = day AND o.tenant_id = 7 GROUP BY day
SELECT status, count(*), grouping(status) FROM orders WHERE tenant_id = 7 GROUP BY ROLLUP (status)
SELECT status, quantity, count(*) FROM orders WHERE tenant_id = 7 GROUP BY GROUPING SETS ((status), (quantity), ())
SELECT status FROM orders o WHERE tenant_id = 7 GROUP BY status HAVING sum(total) > (SELECT avg(total) FROM orders WHERE tenant_id = 7)
SELECT ARRAY(SELECT id FROM orders WHERE tenant_id = 7 ORDER BY id), (ARRAY[1, 2])[1]
SELECT name, tags[1], tags[1:2], cardinality(tags) FROM customers WHERE tenant_id = 7 AND 'vip' = ANY (tags) AND tags && ARRAY['vip'] AND tags @> '{vip}'
SELECT u.tag, u.n FROM customers c, unnest(c.tags) WITH ORDINALITY AS u (tag, n) WHERE c.tenant_id = 7
SELECT r.sku, r.qty FROM events e CROSS JOIN LATERAL jsonb_to_recordset(e.payload->'items') AS r (sku text, qty int) WHERE e.tenant_id = 7
SELECT kv.key, kv.value FROM events e, jsonb_each_text(e.payload) kv WHERE e.tenant_id = 7
SELECT k FROM events, jsonb_object_keys(payload) AS k WHERE tenant_id = 7
SELECT (jsonb_each(payload)).key FROM events WHERE tenant_id = 7
SELECT i.value->>'sku' FROM events e LEFT JOIN LATERAL jsonb_array_elements(e.payload->'items') i ON true WHERE e.tenant_id = 7
SELECT payload #>> '{utm,source}', payload #> '{items,0}', payload - 'ms', payload['page'] FROM events WHERE tenant_id = 7 AND payload ?| ARRAY['utm', 'items'] AND NOT payload ?& ARRAY['x']
SELECT id FROM events WHERE tenant_id = 7 AND (payload @? '$.items[*] ? (@.qty > 1)' OR payload @@ '$.ms > 300' OR jsonb_path_exists(payload, '$.coupon'))
SELECT jsonb_build_object('id', id, 'total', total), to_jsonb(o), row_to_json(o.*) FROM orders o WHERE tenant_id = 7
SELECT json_agg(t ORDER BY t.id) FROM (SELECT id, name FROM customers WHERE tenant_id = 7) t
SELECT string_agg(DISTINCT status, ', ' ORDER BY status), array_agg(id ORDER BY id), bool_or(total > 100), mode() WITHIN GROUP (ORDER BY status) FROM orders WHERE tenant_id = 7
SELECT extract(epoch FROM shipped_at - created_at) / 3600, date_part('dow', created_at), to_char(created_at, 'YYYY-MM'), age(shipped_at, created_at) FROM orders WHERE tenant_id = 7
SELECT total::double precision, total::numeric(10, 1), status::character varying(3), created_at::timestamp(0) without time zone, CAST(created_at AS time with time zone), CAST(status AS national character varying(4)), B'101'::bit varying(3), id::oid FROM orders WHERE tenant_id = 7
SELECT substring(name FROM 1 FOR 3), position('a' IN name), trim(BOTH ' ' FROM name), overlay(name PLACING 'x' FROM 2), split_part(name, ' ', 1), left(name, 2), initcap(name) || '!' FROM customers WHERE tenant_id = 7
SELECT name FROM customers WHERE tenant_id = 7 AND (name ~* '^a' OR name !~ 'x' OR name SIMILAR TO '%(a|e)%' OR name LIKE ANY (ARRAY['A%']) OR name NOT ILIKE 'b%') ORDER BY name COLLATE "C" DESC NULLS LAST
SELECT id FROM orders WHERE tenant_id = 7 ORDER BY id OFFSET 1 ROWS FETCH FIRST 3 ROWS ONLY
SELECT id FROM orders WHERE tenant_id = 7 ORDER BY status FETCH FIRST (2) ROWS WITH TIES
SELECT id FROM orders WHERE tenant_id = 7 AND (created_at, shipped_at) OVERLAPS (date '2025-01-01', date '2025-02-01') AND total BETWEEN SYMMETRIC 100 AND 1 LIMIT ALL
SELECT sum(total) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND CURRENT ROW), ntile(4) OVER (ORDER BY id), avg(total) OVER (ORDER BY created_at RANGE BETWEEN interval '7 days' PRECEDING AND CURRENT ROW EXCLUDE TIES) FROM orders WHERE tenant_id = 7
SELECT CASE WHEN total > 100 THEN 'big' ELSE 'small' END AS size, count(*) AS n FROM orders WHERE tenant_id = 7 GROUP BY size ORDER BY n DESC
SELECT greatest(total, 50), nullif(quantity, 1), width_bucket(total, 0, 200, 4), id % 2, 2 ^ quantity, |/ 16, @ -3 FROM orders WHERE tenant_id = 7 AND shipped_at NOTNULL
SELECT make_interval(days => 3), interval '1' day, timestamp with time zone '2025-01-01 00:00+00', current_date - current_date, E'a\'b', $$it's$$, $q$x$q$
SELECT title FROM products WHERE to_tsvector('english', title) @@ plainto_tsquery('english', 'lamp') AND price > ALL (SELECT total FROM orders WHERE tenant_id = 7 AND total < 20)
SELECT pg_catalog.lower(name), md5(name), format('%s: %L', id, name) FROM customers WHERE tenant_id = 7
SELECT m[1] FROM customers c, regexp_matches(c.name, '(\w+)', 'g') AS m WHERE c.tenant_id = 7
SELECT g.n, g.m FROM ROWS FROM (generate_series(1, 2), generate_series(1, 3)) AS g (n, m)
SELECT count FROM (SELECT count(*) FROM orders WHERE tenant_id = 7) t
SELECT rank FROM (SELECT rank() OVER (ORDER BY total) FROM orders WHERE tenant_id = 7) t
SELECT tstzrange(created_at, shipped_at) @> timestamptz '2025-01-06', ROW(id, status), date(created_at) FROM orders WHERE tenant_id = 7
SELECT count(*) FROM customers c WHERE c.tenant_id = 7 AND EXISTS (SELECT * FROM orders o WHERE o.tenant_id = c.tenant_id)
SELECT count(*) FROM customers c WHERE c.tenant_id = 7 AND NOT EXISTS (SELECT FROM orders o WHERE o.tenant_id = c.tenant_id AND o.customer_id = c.id)
SELECT id FROM orders WHERE tenant_id = 7 AND shipped_at IS DISTINCT FROM created_at AND (total > 1) IS NOT UNKNOWN
TABLE products
VALUES (1, 'a'), (2, 'b')
