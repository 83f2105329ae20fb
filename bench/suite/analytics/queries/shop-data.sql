CREATE MACRO u(i, salt) AS (hash(salt || i) >> 11) / 9007199254740992.0::DOUBLE;
CREATE MACRO skewed(i, salt, n) AS floor(pow(n + 1, u(i, salt)))::INTEGER;

CREATE TABLE products AS
SELECT 'SKU-' || lpad(i::VARCHAR, 6, '0') AS sku, ['Red', 'Blue', 'Large', 'Small', 'Steel', 'Cotton'][1 + i % 6] || ' item ' || substr(md5(i::VARCHAR), 1, 8) AS title,
  ['home', 'garden', 'toys', 'books', 'sport', 'kitchen', 'office', 'pets'][skewed(i, 'aisle', 8)] AS category, 'Brand ' || skewed(i, 'brand', 800) AS brand,
  round(2 + 200 * pow(u(i, 'cost'), 3), 2)::DECIMAL(10, 2) AS cost
FROM range(1, 30001) t(i);

CREATE TABLE customers AS
SELECT md5('c' || i) AS customer, ['US', 'DE', 'GB', 'FR', 'IN', 'BR', 'JP', 'CA', 'NL', 'SE'][skewed(i, 'country', 10)] AS country,
  TIMESTAMP '2021-01-01' + to_seconds(floor(u(i, 'since') * 9e7)::BIGINT) AS signed_up, u(i, 'member') < 0.2 AS is_member
FROM range(150000) t(i);

CREATE TABLE events AS
WITH drawn AS (
  SELECT i, i // 6 AS visit, u(i, 'step') AS step, skewed(i, 'sku', 30000) AS product FROM range($rows) t(i))
SELECT visit AS session_id, md5('c' || floor(pow(u(visit, 'who'), 2) * 150000)::BIGINT) AS customer,
  TIMESTAMP '2024-03-01' + to_milliseconds(floor(visit * 23000 + u(i, 'at') * 900000)::BIGINT) AS happened_at,
  CASE WHEN step < 0.7 THEN 'view' WHEN step < 0.85 THEN 'search' WHEN step < 0.95 THEN 'add_to_cart' ELSE 'purchase' END AS kind,
  'SKU-' || lpad(product::VARCHAR, 6, '0') AS sku,
  '/' || ['p', 'c', 'deals'][skewed(i, 'path', 3)] || '/' || product || '?utm_source=' || ['mail', 'ads', 'social', 'partner'][skewed(visit, 'source', 4)] AS url,
  CASE WHEN step >= 0.95 THEN skewed(i, 'count', 5) END AS quantity,
  CASE WHEN step >= 0.85 THEN round(3 + 300 * pow(u(product, 'cost'), 3), 2)::DECIMAL(10, 2) END AS price,
  floor(20 - 150 * ln(1 - u(i, 'wait')))::INTEGER AS latency_ms, u(i, 'score') AS score, u(visit, 'phone') < 0.6 AS is_mobile,
  '{"browser":"' || ['chrome', 'safari', 'firefox', 'edge'][skewed(visit, 'browser', 4)] || '","variant":' || hash(visit) % 3 || '}' AS context
FROM drawn;
