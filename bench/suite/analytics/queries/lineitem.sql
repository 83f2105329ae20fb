-- Q1
SELECT l_returnflag, l_linestatus, sum(l_quantity) AS sum_qty, sum(l_extendedprice) AS sum_base_price,
  sum(l_extendedprice * (1 - l_discount)) AS sum_disc_price,
  sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS sum_charge,
  avg(l_quantity) AS avg_qty, avg(l_extendedprice) AS avg_price, avg(l_discount) AS avg_disc, count(*) AS count_order
FROM lineitem WHERE l_shipdate <= '1998-09-02'
GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus

-- Q6
SELECT sum(l_extendedprice * l_discount) AS revenue FROM lineitem
WHERE l_shipdate >= '1994-01-01' AND l_shipdate < '1995-01-01' AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24

-- top 20 products by sales
SELECT l_partkey, sum(l_extendedprice) AS sales FROM lineitem GROUP BY l_partkey ORDER BY sales DESC, l_partkey LIMIT 20

-- sum of one column
SELECT sum(l_extendedprice) FROM lineitem

-- count with an equality filter
SELECT count(*) FROM lineitem WHERE l_shipmode = 'AIR'

-- group by a string
SELECT l_shipmode, count(*) AS n, sum(l_quantity) AS quantity FROM lineitem GROUP BY l_shipmode ORDER BY l_shipmode

-- group by two columns
SELECT l_shipinstruct, l_shipdate, sum(l_extendedprice) AS sales FROM lineitem
GROUP BY l_shipinstruct, l_shipdate ORDER BY sales DESC, l_shipinstruct, l_shipdate LIMIT 50

-- group by a column of many values
SELECT l_orderkey, sum(l_quantity) AS quantity FROM lineitem GROUP BY l_orderkey ORDER BY quantity DESC, l_orderkey LIMIT 10

-- count distinct
SELECT count(DISTINCT l_partkey) FROM lineitem

-- LIKE
SELECT count(*) FROM lineitem WHERE l_comment LIKE '%special%requests%'

-- IN
SELECT count(*) AS n, sum(l_extendedprice) AS sales FROM lineitem
WHERE l_shipmode IN ('MAIL', 'SHIP') AND l_quantity IN (1, 5, 10, 25, 50)

-- CASE
SELECT sum(CASE WHEN l_discount >= 0.08 THEN l_extendedprice ELSE 0 END) AS discounted,
  sum(CASE WHEN l_returnflag = 'R' THEN 1 ELSE 0 END) AS returned
FROM lineitem

-- date range
SELECT count(*) AS n, sum(l_extendedprice) AS sales FROM lineitem WHERE l_receiptdate BETWEEN '1996-03-01' AND '1996-03-31'

-- top 10 rows
SELECT l_orderkey, l_linenumber, l_extendedprice, l_shipdate FROM lineitem
ORDER BY l_extendedprice DESC, l_orderkey, l_linenumber LIMIT 10

-- average of sparse values
SELECT l_returnflag, avg(l_rebate) AS rebate FROM lineitem GROUP BY l_returnflag ORDER BY l_returnflag
