-- summary like Q1
SELECT origin, carrier, sum(distance) AS miles, sum(air_time) AS minutes, sum(arr_delay - dep_delay) AS lost,
  avg(distance) AS avg_miles, avg(dep_delay) AS avg_delay, count(*) AS n
FROM flights WHERE time_hour < '2013-12-15T00:00:00Z' GROUP BY origin, carrier ORDER BY origin, carrier

-- filtered sum like Q6
SELECT sum(distance * air_time) FROM flights WHERE month BETWEEN 6 AND 8 AND dep_delay > 15 AND distance < 1500

-- top 20 planes by distance
SELECT tailnum, sum(distance) AS miles FROM flights WHERE tailnum IS NOT NULL
GROUP BY tailnum ORDER BY miles DESC, tailnum LIMIT 20

-- sum of one column
SELECT sum(distance) FROM flights

-- count with an equality filter
SELECT count(*) FROM flights WHERE origin = 'EWR'

-- group by a string
SELECT dest, count(*) AS n FROM flights GROUP BY dest ORDER BY n DESC, dest LIMIT 20

-- group by two columns
SELECT origin, dest, count(*) AS n, avg(arr_delay) AS late FROM flights GROUP BY origin, dest ORDER BY origin, dest

-- group by a column of many values
SELECT time_hour, count(*) AS n FROM flights GROUP BY time_hour ORDER BY n DESC, time_hour LIMIT 10

-- count distinct
SELECT count(DISTINCT tailnum) FROM flights

-- LIKE
SELECT count(*) FROM flights WHERE tailnum LIKE 'N5%AA'

-- IN
SELECT count(*) AS n, sum(distance) AS miles FROM flights WHERE dest IN ('SFO', 'LAX', 'SEA', 'PDX') AND month IN (1, 7, 12)

-- CASE
SELECT carrier, sum(CASE WHEN arr_delay > 15 THEN 1 ELSE 0 END) AS late FROM flights GROUP BY carrier ORDER BY carrier

-- date range
SELECT count(*) AS n, sum(distance) AS miles FROM flights
WHERE time_hour >= '2013-07-01T00:00:00Z' AND time_hour < '2013-07-08T00:00:00Z'

-- top 10 rows
SELECT carrier, flight, time_hour, dep_delay FROM flights WHERE dep_delay IS NOT NULL
ORDER BY dep_delay DESC, carrier, flight, time_hour LIMIT 10

-- average of sparse values
SELECT month, avg(air_time) AS minutes FROM flights GROUP BY month ORDER BY month
