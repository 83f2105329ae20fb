-- Q1
SELECT extract(year FROM arrived_at) AS year, extract(quarter FROM arrived_at) AS quarter, visit_type, count(*), sum(billed) FROM visits GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
-- Q2
SELECT left(diagnosis, 1) AS chapter, count(DISTINCT patient_id) AS patients, round(avg(billed), 2) FROM visits GROUP BY 1 ORDER BY patients DESC, 1;
-- Q3
SELECT s.setting, median(extract(epoch FROM v.left_at - v.arrived_at) / 60) AS minutes FROM visits v JOIN sites s USING (site_id) WHERE v.visit_type = 'emergency' GROUP BY 1 ORDER BY 1;
-- Q4
SELECT floor((v.arrived_at::date - p.born_on) / 3652.5) * 10 AS decade, p.sex, avg(v.systolic), count(v.systolic) FROM visits v JOIN patients p USING (patient_id) GROUP BY 1, 2 ORDER BY 1, 2;
-- Q5
SELECT count(*) FILTER (WHERE next_at < left_at + INTERVAL '30 days') * 1.0 / count(*) FROM (SELECT left_at, lead(arrived_at) OVER (PARTITION BY patient_id ORDER BY arrived_at, visit_id) AS next_at FROM visits) t;
-- Q6
SELECT coalesce(p.insurer, 'none') AS insurer, sum(v.paid) / sum(v.billed) AS collected, count(*) FILTER (WHERE v.paid = 0) FROM visits v JOIN patients p USING (patient_id) GROUP BY 1 ORDER BY 1;
-- Q7
SELECT CASE WHEN bmi < 18.5 THEN 'under' WHEN bmi < 25 THEN 'normal' WHEN bmi < 30 THEN 'over' ELSE 'obese' END AS band, count(*) FROM (SELECT weight_kg / power(height_cm / 100, 2) AS bmi FROM patients) b GROUP BY 1 ORDER BY 1;
-- Q8
SELECT site_id, count(*) FROM visits WHERE note ILIKE '%CHEST%' AND note NOT LIKE 'No sign%' AND temperature > 37.5 GROUP BY 1 HAVING count(*) > 50 ORDER BY 2 DESC, 1;
-- Q9
SELECT site_name, diagnosis, cases FROM (SELECT site_id, diagnosis, count(*) AS cases, rank() OVER (PARTITION BY site_id ORDER BY count(*) DESC) AS place FROM visits GROUP BY 1, 2) t JOIN sites USING (site_id) WHERE place = 1 ORDER BY 1, 2;
-- Q10
SELECT visits, count(*) AS patients FROM (SELECT p.patient_id, count(v.visit_id) AS visits FROM patients p LEFT JOIN visits v ON v.patient_id = p.patient_id AND v.arrived_at >= '2024-01-01' GROUP BY 1) t GROUP BY 1 ORDER BY 1;
-- Q11
SELECT month, billed, sum(billed) OVER (ORDER BY month) AS so_far, billed - lag(billed, 12) OVER (ORDER BY month) AS change FROM (SELECT date_trunc('month', arrived_at) AS month, sum(billed) AS billed FROM visits GROUP BY 1) m ORDER BY month;
-- Q12
SELECT count(*) FROM (SELECT patient_id FROM visits WHERE diagnosis LIKE 'E%' INTERSECT SELECT patient_id FROM visits WHERE systolic >= 160) both_groups;
-- Q13
SELECT v.visit_id, v.billed FROM visits v WHERE v.billed > (SELECT 5.4 * avg(w.billed) FROM visits w WHERE w.site_id = v.site_id) ORDER BY v.billed DESC, v.visit_id LIMIT 20;
-- Q14
SELECT p.sex, corr(v.systolic, p.weight_kg), regr_slope(v.systolic, p.height_cm) FROM visits v JOIN patients p USING (patient_id) WHERE v.visit_type = 'routine' GROUP BY 1 ORDER BY 1;
-- Q15
SELECT extract(isodow FROM arrived_at) >= 6 AS weekend, extract(hour FROM arrived_at) BETWEEN 8 AND 17 AS daytime, avg((left_at - arrived_at > INTERVAL '12 hours')::int) FROM visits GROUP BY 1, 2 ORDER BY 1, 2;
-- Q16
SELECT p.postcode, count(*) AS fevers FROM visits v JOIN patients p USING (patient_id) WHERE v.temperature >= 39 AND v.arrived_at BETWEEN '2023-01-01' AND '2023-03-31' GROUP BY 1 ORDER BY fevers DESC, 1 LIMIT 10;
-- Q17
SELECT visit_type, min(billed), percentile_disc(0.25) WITHIN GROUP (ORDER BY billed), percentile_disc(0.75) WITHIN GROUP (ORDER BY billed), max(billed), stddev_pop(billed) FROM visits GROUP BY 1 ORDER BY 1;
-- Q18
SELECT count(*), sum(copies - 1) FROM (SELECT patient_id, arrived_at::date AS day, site_id, count(*) AS copies FROM visits GROUP BY 1, 2, 3 HAVING count(*) > 1) repeats;
-- Q19
SELECT p.patient_id, p.born_on FROM patients p WHERE p.born_on < '1945-01-01' AND p.patient_id NOT IN (SELECT patient_id FROM visits WHERE arrived_at >= '2024-01-01') ORDER BY p.born_on, p.patient_id LIMIT 50;
-- Q20
SELECT split_part(note, ' for ', 1) AS complaint, avg(greatest(billed - paid, 0)), sum(CASE WHEN paid / nullif(billed, 0) < 0.4 THEN 1 ELSE 0 END) FROM visits WHERE site_id <= 20 GROUP BY 1 ORDER BY 1;
