-- group by an expression
SELECT substr(CAST(l_shipdate AS VARCHAR), 1, 4) AS shipped, count(*) AS n, sum(l_extendedprice * l_tax) AS tax FROM lineitem
GROUP BY shipped ORDER BY shipped

-- two columns compared
SELECT l_shipmode, count(*) AS late FROM lineitem WHERE l_commitdate < l_receiptdate AND l_shipdate < l_commitdate
GROUP BY l_shipmode ORDER BY l_shipmode

-- OR of three conjunctions
SELECT sum(l_extendedprice * (1 - l_discount)) AS revenue FROM lineitem
WHERE (l_quantity BETWEEN 1 AND 11 AND l_shipmode = 'AIR' AND l_tax < 0.03)
  OR (l_quantity BETWEEN 10 AND 20 AND l_shipmode = 'RAIL' AND l_shipinstruct = 'NONE')
  OR (l_quantity > 45 AND l_returnflag = 'A')

-- HAVING
SELECT l_suppkey, count(*) AS n, avg(l_discount) AS discount FROM lineitem WHERE l_linestatus = 'O'
GROUP BY l_suppkey HAVING count(*) > 330 ORDER BY n DESC, l_suppkey LIMIT 100

-- min and max by group
SELECT l_linenumber, min(l_shipdate) AS first, max(l_receiptdate) AS last, min(l_extendedprice) AS least, max(l_rebate) AS most
FROM lineitem GROUP BY l_linenumber ORDER BY l_linenumber

-- count distinct by group
SELECT l_shipmode, count(DISTINCT l_suppkey) AS suppliers FROM lineitem WHERE l_quantity >= 48 GROUP BY l_shipmode ORDER BY l_shipmode

-- SELECT DISTINCT
SELECT DISTINCT l_returnflag, l_linestatus, l_shipinstruct FROM lineitem ORDER BY l_returnflag, l_linestatus, l_shipinstruct

-- whole rows by a rare value
SELECT l_orderkey, l_linenumber, l_quantity, l_shipdate, l_shipmode, l_comment FROM lineitem WHERE l_suppkey = 3
ORDER BY l_orderkey, l_linenumber

-- range of a sorted column
SELECT count(*) AS n, avg(l_extendedprice) AS price FROM lineitem WHERE l_orderkey BETWEEN 1000 AND 400000

-- negations
SELECT count(*) FROM lineitem WHERE l_shipmode NOT IN ('AIR', 'FOB') AND l_shipinstruct <> 'NONE' AND l_comment NOT LIKE 'the%'

-- missing values
SELECT l_linestatus, count(l_rebate) AS rebates, sum(l_extendedprice - coalesce(l_rebate, 0)) AS net FROM lineitem
GROUP BY l_linestatus ORDER BY l_linestatus

-- length of a string
SELECT length(l_comment) AS size, count(*) AS n FROM lineitem GROUP BY size ORDER BY size

-- top rows by an expression
SELECT l_orderkey, l_linenumber, l_extendedprice * l_discount AS saved FROM lineitem WHERE l_returnflag <> 'N'
ORDER BY saved DESC, l_orderkey, l_linenumber LIMIT 100 OFFSET 100

-- division
SELECT l_returnflag, avg(l_extendedprice / l_quantity) AS unit FROM lineitem WHERE l_tax = 0 GROUP BY l_returnflag ORDER BY l_returnflag

-- group by two large columns
SELECT l_partkey, l_suppkey, sum(l_quantity) AS quantity FROM lineitem WHERE l_shipdate >= '1997-01-01'
GROUP BY l_partkey, l_suppkey ORDER BY quantity DESC, l_partkey, l_suppkey LIMIT 10
