-- Q1
SELECT happened_at::date AS day, count(DISTINCT customer) AS active FROM events GROUP BY 1 ORDER BY 1;
-- Q2
SELECT count(*) FILTER (WHERE viewed), count(*) FILTER (WHERE carted), count(*) FILTER (WHERE carted AND bought) FROM (SELECT session_id, bool_or(kind = 'view') AS viewed, bool_or(kind = 'add_to_cart') AS carted, bool_or(kind = 'purchase') AS bought FROM events GROUP BY 1) s;
-- Q3
SELECT date_trunc('hour', happened_at) AS hour, percentile_cont(0.99) WITHIN GROUP (ORDER BY latency_ms) AS slow FROM events GROUP BY 1 ORDER BY slow DESC, 1 LIMIT 10;
-- Q4
SELECT p.category, sum(e.quantity * (e.price - p.cost)) AS margin FROM events e JOIN products p ON p.sku = e.sku WHERE e.kind = 'purchase' GROUP BY 1 ORDER BY 2 DESC;
-- Q5
SELECT c.country, c.is_member, count(*), avg(e.latency_ms) FROM events e JOIN customers c ON c.customer = e.customer GROUP BY 1, 2 ORDER BY 1, 2;
-- Q6
SELECT split_part(url, 'utm_source=', 2) AS source, count(*), sum(price * quantity) FROM events GROUP BY 1 ORDER BY 1;
-- Q7
WITH lengths AS (SELECT session_id, max(happened_at) - min(happened_at) AS length, count(*) AS steps FROM events GROUP BY 1) SELECT avg(extract(epoch FROM length)), avg(steps) FROM lengths;
-- Q8
SELECT previous, kind, count(*) FROM (SELECT kind, lag(kind) OVER (PARTITION BY session_id ORDER BY happened_at, score) AS previous FROM events) t WHERE previous IS NOT NULL GROUP BY 1, 2 ORDER BY 1, 2;
-- Q9
WITH spend AS (SELECT customer, sum(price * quantity) AS spent FROM events WHERE kind = 'purchase' GROUP BY 1) SELECT decile, count(*), sum(spent) FROM (SELECT spent, ntile(10) OVER (ORDER BY spent) AS decile FROM spend) t GROUP BY 1 ORDER BY 1;
-- Q10
SELECT floor(score * 20) / 20 AS bucket, count(*), avg(CASE WHEN kind = 'purchase' THEN 1.0 ELSE 0 END) FROM events GROUP BY 1 ORDER BY 1;
-- Q11
SELECT is_mobile, stddev(latency_ms), exp(avg(ln(latency_ms))), var_samp(score) FROM events GROUP BY 1 ORDER BY 1;
-- Q12
SELECT kind, count(*) FROM (SELECT DISTINCT ON (customer) customer, kind FROM events ORDER BY customer, happened_at DESC, score) latest GROUP BY 1 ORDER BY 1;
-- Q13
SELECT count(*) FROM customers c LEFT JOIN (SELECT DISTINCT customer FROM events WHERE kind = 'purchase') b ON b.customer = c.customer WHERE b.customer IS NULL;
-- Q14
SELECT a.sku, b.sku, count(*) AS together FROM events a JOIN events b ON a.session_id = b.session_id AND a.sku < b.sku WHERE a.kind = 'add_to_cart' AND b.kind = 'add_to_cart' GROUP BY 1, 2 ORDER BY together DESC, 1, 2 LIMIT 10;
-- Q15
WITH weekly AS (SELECT date_trunc('week', happened_at) AS week, sum(price * quantity) AS revenue FROM events GROUP BY 1) SELECT a.week, a.revenue, a.revenue / b.revenue AS growth FROM weekly a JOIN weekly b ON a.week = b.week + INTERVAL '7 days' ORDER BY 1;
-- Q16
SELECT p.brand, count(*) AS views FROM events e JOIN products p USING (sku) WHERE lower(p.title) LIKE '%steel%' AND e.kind = 'view' GROUP BY 1 ORDER BY views DESC, 1 LIMIT 10;
-- Q17
SELECT regexp_replace(url, '^/([a-z]+)/.*$', '\1') AS section, count(*), max(latency_ms) FROM events WHERE happened_at >= '2024-05-01' GROUP BY 1 ORDER BY 1;
-- Q18
SELECT first_kind, count(*) FROM (SELECT session_id, arg_min(kind, score) AS first_kind FROM events GROUP BY 1) s GROUP BY 1 ORDER BY 1;
-- Q19
SELECT count(*) FROM (SELECT latency_ms, avg(latency_ms) OVER (PARTITION BY sku) AS usual FROM events) t WHERE latency_ms > 4 * usual;
-- Q20
SELECT (e.happened_at::date - c.signed_up::date) / 365 >= 2 AS veteran, count(DISTINCT e.session_id), sum(e.price * e.quantity) FROM events e JOIN customers c USING (customer) WHERE e.kind = 'purchase' AND c.country IN ('DE', 'FR', 'NL') GROUP BY 1 ORDER BY 1;
