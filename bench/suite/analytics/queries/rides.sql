-- Q1
SELECT date_trunc('month', started_at) AS month, count(*), sum(fare), avg(km) FROM rides WHERE status = 'completed' GROUP BY 1 ORDER BY 1;
-- Q2
SELECT extract(dow FROM started_at) AS day, extract(hour FROM started_at) AS hour, count(*), avg(surge) FROM rides GROUP BY 1, 2 ORDER BY 1, 2;
-- Q3
SELECT payment, median(km), percentile_cont(0.95) WITHIN GROUP (ORDER BY km) FROM rides GROUP BY payment ORDER BY payment;
-- Q4
SELECT z.district, count(*), sum(r.fare + coalesce(r.tip, 0)) AS takings FROM rides r JOIN zones z ON z.zone_id = r.pickup_zone GROUP BY 1 ORDER BY takings DESC;
-- Q5
SELECT corr(km, fare), stddev(km), sum(km * surge) FROM rides;
-- Q6
SELECT rider_id, count(*) AS trips, sum(fare) AS spent FROM rides GROUP BY rider_id ORDER BY spent DESC, rider_id LIMIT 20;
-- Q7
SELECT d.vehicle, count(DISTINCT r.driver_id), avg(r.fare), avg(d.rating) FROM rides r JOIN drivers d USING (driver_id) WHERE r.started_at >= '2024-07-01' GROUP BY 1 ORDER BY 1;
-- Q8
SELECT split_part(app, '/', 1) AS platform, count(*) FILTER (WHERE status = 'cancelled') * 100.0 / count(*) AS cancelled FROM rides GROUP BY 1 ORDER BY 1;
-- Q9
WITH daily AS (SELECT started_at::date AS day, sum(fare) AS fares FROM rides GROUP BY 1) SELECT day, fares, avg(fares) OVER (ORDER BY day ROWS BETWEEN 6 PRECEDING AND CURRENT ROW) FROM daily ORDER BY day;
-- Q10
SELECT pickup_zone, avg(extract(epoch FROM ended_at - started_at)) / 60 AS minutes FROM rides WHERE status = 'completed' GROUP BY 1 ORDER BY minutes DESC LIMIT 10;
-- Q11
SELECT count(*), avg(fare) FROM rides WHERE pickup_lat BETWEEN 40.70 AND 40.75 AND pickup_lon BETWEEN -74.02 AND -73.95;
-- Q12
SELECT pickup_zone, ride_id, fare FROM (SELECT pickup_zone, ride_id, fare, row_number() OVER (PARTITION BY pickup_zone ORDER BY fare DESC, ride_id) AS place FROM rides) ranked WHERE place <= 2 ORDER BY pickup_zone, fare DESC, ride_id;
-- Q13
WITH firsts AS (SELECT rider_id, min(started_at) AS first_ride FROM rides GROUP BY 1) SELECT date_trunc('month', first_ride) AS cohort, count(*) FROM firsts GROUP BY 1 ORDER BY 1;
-- Q14
SELECT CASE WHEN km < 2 THEN 'short' WHEN km < 10 THEN 'medium' ELSE 'long' END AS length, count(*), avg(tip / fare) FROM rides GROUP BY 1 ORDER BY 1;
-- Q15
SELECT a.zone_name, b.zone_name, count(*) AS trips FROM rides r JOIN zones a ON a.zone_id = r.pickup_zone JOIN zones b ON b.zone_id = r.dropoff_zone WHERE a.district <> b.district GROUP BY 1, 2 ORDER BY trips DESC, 1, 2 LIMIT 10;
-- Q16
SELECT count(*) FROM drivers d WHERE NOT EXISTS (SELECT 1 FROM rides r WHERE r.driver_id = d.driver_id AND r.started_at >= '2024-12-15');
-- Q17
SELECT round(pickup_lat, 2) AS lat, round(pickup_lon, 2) AS lon, count(*) AS trips FROM rides GROUP BY 1, 2 ORDER BY trips DESC, 1, 2 LIMIT 10;
-- Q18
SELECT avg(extract(epoch FROM started_at - previous)) FROM (SELECT started_at, lag(ended_at) OVER (PARTITION BY driver_id ORDER BY started_at, ride_id) AS previous FROM rides WHERE started_at < '2024-04-01') gaps;
-- Q19
SELECT promo_code, count(DISTINCT rider_id) AS riders, sum(fare) FROM rides WHERE promo_code IS NOT NULL GROUP BY 1 HAVING count(*) > 100 ORDER BY riders DESC, 1 LIMIT 15;
-- Q20
SELECT ride_id, started_at, km, fare FROM rides WHERE fare > 5 * (SELECT avg(fare) FROM rides) AND payment = 'cash' ORDER BY km DESC LIMIT 25;
