CREATE MACRO u(i, salt) AS (hash(salt || i) >> 11) / 9007199254740992.0::DOUBLE;
CREATE MACRO skewed(i, salt, n) AS floor(pow(n + 1, u(i, salt)))::INTEGER;

CREATE TABLE patients AS
SELECT 100000 + i AS patient_id, DATE '1935-01-01' + floor(u(i, 'born') * 31000)::INTEGER AS born_on, ['F', 'M'][1 + i % 2] AS sex,
  lpad(skewed(i, 'zip', 9000)::VARCHAR, 5, '0') AS postcode, 150 + 45 * u(i, 'tall') AS height_cm, round(45 + 70 * u(i, 'heavy'), 1) AS weight_kg,
  CASE WHEN u(i, 'insured') < 0.9 THEN 'Plan ' || skewed(i, 'plan', 12) END AS insurer
FROM range(250000) t(i);

CREATE TABLE sites AS
SELECT i::SMALLINT AS site_id, 'Clinic ' || i AS site_name, ['urban', 'suburban', 'rural'][1 + i % 3] AS setting, 20 + skewed(i, 'beds', 400) AS beds
FROM range(1, 121) t(i);

CREATE TABLE visits AS
WITH drawn AS (
  SELECT i, TIMESTAMP '2022-01-01' + to_minutes(floor(u(i, 'when') * 1576000)::BIGINT) AS arrived_at, skewed(i, 'code', 2400) AS code
  FROM range($rows) t(i))
SELECT i + 1 AS visit_id, 100000 + floor(pow(u(i, 'who'), 1.4) * 250000)::BIGINT AS patient_id, skewed(i, 'site', 120)::SMALLINT AS site_id,
  arrived_at, arrived_at + to_minutes(floor(15 - 400 * ln(1 - u(i, 'stay')))::BIGINT) AS left_at,
  chr(65 + code % 22) || lpad((code // 22 % 100)::VARCHAR, 2, '0') || '.' || code % 7 AS diagnosis,
  ['routine', 'urgent', 'emergency', 'follow-up', 'telehealth'][skewed(i, 'type', 5)] AS visit_type,
  CASE WHEN u(i, 'taken') < 0.8 THEN floor(95 + 70 * u(i, 'pressure'))::INTEGER END AS systolic,
  round(36 + 3.5 * pow(u(i, 'fever'), 4), 1) AS temperature, round(40 + 3000 * pow(u(i, 'billed'), 5), 2)::DECIMAL(12, 2) AS billed,
  round((40 + 3000 * pow(u(i, 'billed'), 5)) * floor(u(i, 'share') * 5) / 4, 2)::DECIMAL(12, 2) AS paid,
  ['Patient reports ', 'History of ', 'No sign of ', 'Referred for '][skewed(i, 'lead', 4)] ||
    ['headache', 'chest pain', 'cough', 'back pain', 'fatigue', 'rash', 'dizziness'][skewed(i, 'what', 7)] || ' for ' || skewed(i, 'days', 90) || ' days' AS note
FROM drawn;
