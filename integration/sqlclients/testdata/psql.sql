\dt
\d flights
\d+ planes
\dt+
\di
\dn
\dv
\l
\set carrier UA
SELECT count(*), sum(distance), min(time_hour) FROM flights WHERE carrier = :'carrier' AND dep_delay > 60 AND time_hour >= '2013-01-03';
\copy (SELECT _key, dep_delay, time_hour FROM flights WHERE tailnum = 'N14228') TO STDOUT WITH CSV HEADER
\copy flights (dest) TO PROGRAM 'wc -l'
SELECT dest, distance FROM flights \gdesc
SELECT dest, dep_dealy FROM flights;
DELETE FROM flights;
