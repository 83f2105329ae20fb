CREATE MACRO u(i, salt) AS (hash(salt || i) >> 11) / 9007199254740992.0::DOUBLE;
CREATE MACRO skewed(i, salt, n) AS floor(pow(n + 1, u(i, salt)))::INTEGER;
CREATE MACRO wide_id(i, salt) AS (hash(salt || i) >> 1)::BIGINT;

CREATE TABLE zones AS
SELECT i::INTEGER AS zone_id, 'Zone ' || i AS zone_name, ['North', 'South', 'East', 'West', 'Harbour', 'Airport'][1 + i % 6] AS district
FROM range(1, 301) t(i);

CREATE TABLE drivers AS
SELECT wide_id(i, 'driver') AS driver_id, 'driver' || i || '@' || ['mail.example', 'post.example', 'fleet.example'][skewed(i, 'mail', 3)] AS email,
  DATE '2019-01-01' + floor(u(i, 'joined') * 1800)::INTEGER AS joined_on,
  ['sedan', 'hatchback', 'van', 'electric', 'limousine'][skewed(i, 'car', 5)] AS vehicle, 3 + 2 * sqrt(u(i, 'rating')) AS rating
FROM range(20000) t(i);

CREATE TABLE rides AS
WITH drawn AS (
  SELECT i, TIMESTAMP '2024-01-01' + to_seconds(floor(i * 15.8 + u(i, 'at') * 600)::BIGINT) AS started_at,
    0.3 - 4 * ln(1 - u(i, 'km')) AS km, CASE WHEN u(i, 'busy') < 0.15 THEN 1 + round(u(i, 'surge') * 1.5, 1) ELSE 1 END AS surge
  FROM range($rows) t(i))
SELECT wide_id(i, 'ride') AS ride_id, wide_id(floor(pow(u(i, 'rider'), 2) * 400000)::BIGINT, 'rider') AS rider_id,
  wide_id(floor(pow(u(i, 'by'), 1.5) * 20000)::BIGINT, 'driver') AS driver_id,
  started_at, started_at + to_seconds(floor(90 + km * (100 + 120 * u(i, 'traffic')))::BIGINT) AS ended_at,
  skewed(i, 'from', 300) AS pickup_zone, skewed(i, 'to', 300) AS dropoff_zone,
  40.5 + u(i, 'lat') * 0.4 AS pickup_lat, -74.2 + u(i, 'lon') * 0.5 AS pickup_lon, km, surge,
  round((2.5 + km * 1.7) * surge, 2)::DECIMAL(10, 2) AS fare,
  CASE WHEN u(i, 'tips') < 0.6 THEN round(km * 0.5 * u(i, 'tip'), 2)::DECIMAL(10, 2) END AS tip,
  ['card', 'wallet', 'cash', 'voucher'][skewed(i, 'pay', 4)] AS payment,
  CASE WHEN u(i, 'state') < 0.92 THEN 'completed' WHEN u(i, 'state') < 0.98 THEN 'cancelled' ELSE 'no_show' END AS status,
  ['ios', 'android', 'web'][skewed(i, 'os', 3)] || '/' || (9 - skewed(i, 'major', 5)) || '.' || skewed(i, 'minor', 20) AS app,
  CASE WHEN u(i, 'promo') < 0.1 THEN 'PROMO-' || skewed(i, 'code', 5000) END AS promo_code
FROM drawn;
