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
SELECT c.country, count(DISTINCT o.customer_id) AS buyers, round(avg(o.total), 2) AS aov FROM orders o INNER JOIN customers c ON c.id = o.customer_id AND c.tenant_id = o.tenant_id WHERE o.tenant_id = 7 AND o.status <> 'cancelled' GROUP BY c.country ORDER BY buyers DESC LIMIT 10
WITH first_order AS (SELECT customer_id, date_trunc('month', min(created_at)) AS cohort FROM orders WHERE tenant_id = 7 GROUP BY customer_id) SELECT f.cohort, (extract(year FROM age(o.created_at, f.cohort)) * 12 + extract(month FROM age(o.created_at, f.cohort)))::int AS month_no, count(DISTINCT o.customer_id) FROM first_order f JOIN orders o USING (customer_id) WHERE o.tenant_id = 7 GROUP BY 1, 2
SELECT kind, count(*) * 100.0 / sum(count(*)) OVER () AS pct FROM events WHERE tenant_id = 7 GROUP BY kind
SELECT p.category, p.title, s.units FROM products p JOIN LATERAL (SELECT sum(quantity) AS units FROM orders WHERE product_id = p.id AND tenant_id = 7) s ON s.units > 0
SELECT name FROM customers c WHERE tenant_id = 7 AND (SELECT count(*) FROM orders WHERE tenant_id = c.tenant_id AND customer_id = c.id) >= 2
SELECT name, (SELECT coalesce(sum(total), 0) FROM orders o WHERE o.tenant_id = customers.tenant_id AND o.customer_id = customers.id) AS spent FROM customers WHERE tenant_id = 7 ORDER BY spent DESC
SELECT (SELECT count(*) FROM orders WHERE tenant_id = 7) AS orders, (SELECT count(*) FROM customers WHERE tenant_id = 7) AS customers
SELECT sum((SELECT count(*) FROM events e WHERE e.tenant_id = c.tenant_id AND e.customer_id = c.id)) FROM customers c WHERE c.tenant_id = 7
SELECT count(*) FILTER (WHERE EXISTS (SELECT 1 FROM orders o WHERE o.tenant_id = c.tenant_id AND o.customer_id = c.id))::float / nullif(count(*), 0) FROM customers c WHERE c.tenant_id = 7
SELECT to_char(created_at, 'IYYY-"W"IW') AS week, sum(total), sum(sum(total)) OVER (ORDER BY min(created_at)) AS running FROM orders WHERE tenant_id = 7 GROUP BY 1 ORDER BY 1
SELECT id, shipped_at - created_at AS delay FROM orders WHERE tenant_id = 7 AND shipped_at IS NOT NULL AND shipped_at - created_at > INTERVAL '2 days'
SELECT e.payload->>'device' AS device, percentile_disc(ARRAY[0.5, 0.9]) WITHIN GROUP (ORDER BY (e.payload->>'ms')::numeric) FROM events e WHERE e.tenant_id = 7 AND e.payload ? 'ms' GROUP BY e.payload->>'device'
SELECT c.name, array_to_string(array_agg(DISTINCT p.category), ', ') FROM customers c JOIN orders o ON (o.tenant_id, o.customer_id) = (c.tenant_id, c.id) JOIN products p ON p.id = o.product_id WHERE c.tenant_id = 7 GROUP BY c.name
SELECT title FROM products p WHERE NOT EXISTS (SELECT 1 FROM orders o WHERE o.tenant_id = 7 AND o.product_id = p.id AND o.created_at >= CURRENT_DATE - INTERVAL '30 days')
SELECT p.title FROM products p LEFT JOIN orders o ON o.product_id = p.id AND o.tenant_id = 7 WHERE o.id IS NULL
SELECT coalesce(a.customer_id, b.customer_id) AS customer_id, a.n, b.n FROM (SELECT customer_id, count(*) n FROM orders WHERE tenant_id = 7 GROUP BY 1) a FULL OUTER JOIN (SELECT customer_id, count(*) n FROM events WHERE tenant_id = 7 GROUP BY 1) b ON a.customer_id = b.customer_id
WITH months AS (SELECT generate_series(date_trunc('month', min(created_at)), date_trunc('month', max(created_at)), '1 month') AS m FROM orders WHERE tenant_id = 7) SELECT m::date, coalesce(sum(o.total), 0) FROM months LEFT JOIN orders o ON date_trunc('month', o.created_at) = m AND o.tenant_id = 7 GROUP BY m ORDER BY m
WITH s AS (SELECT customer_id, occurred_at, CASE WHEN occurred_at - lag(occurred_at) OVER (PARTITION BY customer_id ORDER BY occurred_at) > interval '30 minutes' THEN 1 ELSE 0 END AS is_new FROM events WHERE tenant_id = 7) SELECT customer_id, sum(is_new) + 1 AS sessions FROM s GROUP BY customer_id
SELECT unnest(tags) AS tag, count(*) FROM customers WHERE tenant_id = 7 GROUP BY 1
SELECT key, count(*) FROM products, jsonb_each(attrs) GROUP BY key
SELECT sku, jsonb_array_elements_text(attrs->'sizes') AS size FROM products WHERE jsonb_typeof(attrs->'sizes') = 'array'
SELECT sku, (attrs #>> '{warranty,years}')::integer AS years FROM products WHERE attrs->'warranty' IS NOT NULL
SELECT x.sku, sum(x.qty * p.price) FROM events e, LATERAL jsonb_to_recordset(e.payload->'items') x(sku text, qty int), products p WHERE p.sku = x.sku AND e.tenant_id = 7 GROUP BY x.sku
SELECT jsonb_path_query(payload, '$.items[*].sku') #>> '{}' FROM events WHERE tenant_id = 7
SELECT json_build_object('name', c.name, 'orders', (SELECT json_agg(o.*) FROM orders o WHERE o.customer_id = c.id AND o.tenant_id = 7)) FROM customers c WHERE c.tenant_id = 7
SELECT o.*, c.name FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.tenant_id = 7 AND c.tenant_id = o.tenant_id
SELECT count(c.*) FROM customers c WHERE c.tenant_id = 7
SELECT DISTINCT country FROM customers WHERE 1 = 1 AND tenant_id = 7
select Status, COUNT(1) from Orders where Tenant_Id = 7 group by Status having count(1) > 1;
SELECT status, country, sum(total) FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.tenant_id = 7 AND c.tenant_id = 7 GROUP BY CUBE (status, country)
SELECT id, total, percent_rank() OVER w, first_value(id) OVER w FROM orders WHERE tenant_id = 7 WINDOW w AS (ORDER BY total DESC RANGE BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) ORDER BY id LIMIT 5 OFFSET 2
SELECT id FROM orders WHERE tenant_id = 7 AND total = (SELECT max(total) FROM orders o2 WHERE o2.tenant_id = orders.tenant_id AND o2.customer_id = orders.customer_id)
SELECT name FROM customers WHERE tenant_id = 7 AND id = ANY (SELECT customer_id FROM events WHERE tenant_id = 7 AND kind = 'cart') AND id <> ALL (SELECT customer_id FROM events WHERE tenant_id = 7 AND kind = 'checkout')
SELECT 'orders' AS source, count(*) FROM orders WHERE tenant_id = 7 UNION ALL SELECT 'events', count(*) FROM events WHERE tenant_id = 7 ORDER BY 2 DESC LIMIT 1
SELECT * FROM (SELECT tenant_id, 'order' AS what, created_at AS at FROM orders UNION ALL SELECT tenant_id, kind, occurred_at FROM events) timeline WHERE tenant_id = 7 ORDER BY at DESC, what LIMIT 20
SELECT corr(quantity, total), stddev_samp(total), regr_slope(total, quantity), variance(total) FROM orders WHERE tenant_id = 7
SELECT extract(isodow FROM occurred_at AT TIME ZONE 'UTC') AS dow, extract(hour FROM occurred_at)::int AS hour, count(*) FROM events WHERE tenant_id = 7 GROUP BY dow, hour
SELECT date_bin('15 minutes', occurred_at, TIMESTAMP '2025-01-01'), count(*) FROM events WHERE tenant_id = 7 GROUP BY 1
SELECT id FROM orders WHERE tenant_id = 7 AND created_at BETWEEN '2025-01-01' AND '2025-03-31'::date + 1 AND total NOT BETWEEN 10 AND 20
SELECT id FROM orders WHERE created_at::date BETWEEN DATE '2025-01-01' AND DATE '2025-03-31' AND tenant_id = 7
SELECT upper(left(name, 1)) || '. ' || split_part(name, ' ', 2), regexp_replace(name, '\s+', '_', 'g'), char_length(name), concat_ws(' / ', name, country), lpad(id::text, 6, '0') FROM customers WHERE tenant_id = 7
SELECT name FROM customers WHERE tenant_id = 7 AND NOT ('vip' = ANY(tags)) AND array_length(tags, 1) IS NOT NULL AND tags <@ ARRAY['newsletter', 'trial']::text[]
SELECT total::money, to_char(total, 'FM$999,990.00'), ceil(total / 10) * 10, trunc(total), total::int FROM orders WHERE tenant_id = 7
SELECT b.label, count(o.id) FROM (VALUES ('small', 0, 50), ('large', 50, 1e6)) AS b(label, lo, hi) LEFT JOIN orders o ON o.total >= b.lo AND o.total < b.hi AND o.tenant_id = 7 GROUP BY b.label
SELECT a.product_id, b.product_id, count(*) FROM orders a JOIN orders b ON a.tenant_id = b.tenant_id AND a.customer_id = b.customer_id AND a.product_id < b.product_id WHERE a.tenant_id = 7 GROUP BY 1, 2
SELECT c.name, count(o.id), count(e.id) FROM customers c LEFT OUTER JOIN orders o ON o.tenant_id = c.tenant_id AND o.customer_id = c.id LEFT OUTER JOIN events e ON e.tenant_id = o.tenant_id AND e.customer_id = c.id WHERE c.tenant_id = 7 GROUP BY c.id
WITH t AS (SELECT 7::int AS id), o AS (SELECT orders.* FROM orders JOIN t ON orders.tenant_id = t.id) SELECT status, count(*) FROM o GROUP BY status
WITH ranked AS (SELECT p.category, p.title, sum(o.total) AS revenue, dense_rank() OVER (PARTITION BY p.category ORDER BY sum(o.total) DESC) AS rnk FROM orders o JOIN products p ON p.id = o.product_id WHERE o.tenant_id = 7 GROUP BY p.category, p.title) SELECT category, title FROM ranked WHERE rnk <= 2
WITH customers AS (SELECT id, name, tenant_id FROM public.customers WHERE tenant_id = 7), orders AS (SELECT * FROM public.orders WHERE tenant_id = 7) SELECT name, max(total) FROM customers JOIN orders ON orders.customer_id = customers.id GROUP BY name
SELECT DISTINCT ON (c.id) c.id, c.name, o.created_at FROM customers c JOIN orders o ON o.customer_id = c.id AND o.tenant_id = 7 WHERE c.tenant_id = 7 ORDER BY c.id, o.created_at DESC
SELECT EXISTS (SELECT 1 FROM orders WHERE tenant_id = 7 AND status = 'open') AS any_open
SELECT CASE status WHEN 'paid' THEN 1 ELSE 0 END AS paid, avg(total)::numeric(10,2) FROM orders /* this tenant only */ WHERE tenant_id = 7 GROUP BY status = 'paid', status -- done
SELECT count(*) AS "Order Count", sum(total) "Revenue (€)" FROM orders WHERE tenant_id = 7 ORDER BY "Order Count"
SELECT id, name AS user, country AS order FROM customers WHERE tenant_id = 7
SELECT extract(year FROM created_at) AS year, extract(quarter FROM created_at) AS quarter, count(*) AS count, sum(total) AS value FROM orders WHERE tenant_id = 7 GROUP BY year, quarter ORDER BY year, quarter
SELECT jsonb_object_agg(status, n) FROM (SELECT status, count(*) AS n FROM orders WHERE tenant_id = 7 GROUP BY status) x
SELECT (array_agg(status ORDER BY created_at DESC))[1] AS last_status FROM orders WHERE tenant_id = 7 GROUP BY customer_id
SELECT title FROM products WHERE id IN (SELECT product_id FROM orders WHERE tenant_id = 7 GROUP BY product_id ORDER BY sum(quantity) DESC, 1 LIMIT 3)
SELECT o.id FROM orders o CROSS JOIN (SELECT avg(total) AS mean FROM orders WHERE tenant_id = 7) m WHERE o.total > m.mean AND o.tenant_id = 7
SELECT d, n FROM generate_series(1, 3) d, LATERAL (SELECT count(*) n FROM orders WHERE tenant_id = 7 AND extract(month FROM created_at) = d) x
SELECT gs.day::date FROM generate_series(now() - interval '3 days', now(), interval '1 day') AS gs(day) WHERE NOT EXISTS (SELECT 1 FROM events WHERE tenant_id = 7 AND occurred_at::date = gs.day::date)
SELECT c.name FROM customers c WHERE c.tenant_id = 7 AND EXISTS (SELECT 1 FROM unnest(c.tags) t WHERE t LIKE 'v%')
SELECT e.id FROM events e WHERE e.tenant_id = 7 AND EXISTS (SELECT 1 FROM jsonb_array_elements(e.payload->'items') i JOIN products p ON p.sku = i->>'sku' JOIN orders o ON o.product_id = p.id AND o.tenant_id = e.tenant_id)
SELECT value->>'sku' FROM events, jsonb_array_elements(payload->'items') WHERE tenant_id = 7
SELECT t.ord, t.item->>'sku' FROM events CROSS JOIN jsonb_array_elements(payload->'items') WITH ORDINALITY t(item, ord) WHERE tenant_id = 7
SELECT tenant_id, count(*) FROM orders WHERE tenant_id = 7 GROUP BY tenant_id
SELECT status FROM orders WHERE tenant_id = 7 EXCEPT ALL SELECT 'open'
SELECT id FROM orders WHERE tenant_id = 7 ORDER BY total DESC NULLS LAST, id OFFSET 2 LIMIT 3
SELECT sum(CASE WHEN kind = 'page_view' THEN 1 END) views, sum((kind = 'cart')::int) carts FROM events WHERE (tenant_id = 7)
SELECT id FROM orders WHERE tenant_id = 7::bigint AND status = ANY ('{open,paid}') AND quantity IN (1, 2) AND shipped_at ISNULL
SELECT id FROM orders WHERE tenant_id = 7 AND created_at <@ tstzrange('2025-01-01', '2025-02-01', '[)')
SELECT attrs - 'color' || jsonb_build_object('x', 1), jsonb_pretty(attrs), attrs->'sizes'->>0, attrs->'sizes'->-1 FROM products
SELECT c.name FROM customers c JOIN (SELECT tenant_id, customer_id, sum(total) s FROM orders GROUP BY tenant_id, customer_id) t ON t.tenant_id = c.tenant_id AND t.customer_id = c.id WHERE c.tenant_id = 7
SELECT o.id FROM orders o WHERE o.tenant_id = 7 AND o.customer_id IN (SELECT c.id FROM customers c WHERE c.tenant_id = o.tenant_id AND c.country = 'DE')
SELECT rank(100) WITHIN GROUP (ORDER BY total), every(total > 0), bit_or(quantity) FROM orders WHERE tenant_id = 7
SELECT current_user, version(), pg_typeof(total) FROM orders WHERE tenant_id = 7
SELECT count(*) FROM customers, generate_series(CURRENT_DATE - INTERVAL '3' DAY, CURRENT_DATE, INTERVAL '1' DAY) d WHERE tenant_id = 7
SELECT coalesce(id, EXTRACT(YEAR FROM CURRENT_DATE)), (SELECT EXTRACT(DOW FROM CURRENT_DATE)), normalize(name, NFC), date_part('year', created_at), coalesce(NULL, CURRENT_DATE) FROM customers WHERE tenant_id = 7
SELECT (c).name, (o).total FROM customers c JOIN orders o ON o.tenant_id = c.tenant_id WHERE c.tenant_id = 7
SELECT key FROM (SELECT (jsonb_each_text(to_jsonb(ROW(name)))).* FROM customers WHERE tenant_id = 7) s
SELECT id FROM orders WHERE tenant_id = 7 ORDER BY total USING >, id USING < NULLS LAST
