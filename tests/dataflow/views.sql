-- Each line is a view over t(id, g, s, n, x, d, big, b, day, at), compared with DuckDB after every commit.
-- An ORDER BY here must leave no ties.

-- Rows
SELECT * FROM t
SELECT 1 AS one FROM t
SELECT s, n FROM t WHERE n > 0
SELECT id FROM t WHERE b
SELECT id FROM t WHERE n
SELECT id FROM t WHERE false
SELECT id, NULL AS nothing FROM t WHERE s IS NULL OR x < 0
SELECT * EXCLUDE (s, big) REPLACE (n * 2 AS n) RENAME (g AS "the group") FROM t WHERE g IN ('a', 'b')
SELECT U.ID, u.* FROM T AS u WHERE u.G LIKE 'a%'
SELECT #1, #3 FROM t
FROM t WHERE d BETWEEN -1 AND 20.5
SELECT n + 1 AS m, m * 2 AS twice FROM t WHERE m > 2
SELECT n + 1 AS n FROM t WHERE n > 2
SELECT id, s.upper(), length(s), s || g, coalesce(s, g, '?'), nullif(n, 0), s[1:2], lpad(g, 3, '.') FROM t
SELECT id, CASE WHEN n > 0 THEN 'up' WHEN n < 0 THEN 'down' END, n // 3, n / 4, -n, abs(x), d * n, d / 2, round(d, 1) FROM t
SELECT id, CAST(s AS INTEGER) AS number FROM t WHERE regexp_full_match(s, '[0-9]+')
SELECT id FROM t WHERE regexp_full_match(s, '[0-9]+') AND CAST(s AS INTEGER) > 7
SELECT id, TRY_CAST(s AS INTEGER), CAST(n AS SMALLINT), CAST(x AS FLOAT), CAST(n AS HUGEINT) * 10000000000000000000 FROM t
SELECT id, day + 1, day + INTERVAL 1 MONTH, "at" - INTERVAL 90 MINUTE, "at" - TIMESTAMPTZ '2026-03-29 00:00:00Z', CAST("at" AS DATE) FROM t
SELECT id, date_trunc('second', "at"), date_trunc('minute', "at"), date_trunc('hour', "at"), date_trunc('day', "at"), date_trunc('month', day) FROM t
SELECT id, strftime("at", '%Y-%m-%d %H:%M'), hour("at"), dayname(day), CAST(CAST("at" AS TIMESTAMP) AS TIME) FROM t
SELECT id, [n, n + 1], {'g': g, 'd': d}, string_split(s, ' '), list_transform([n, 2], lambda n: n + id), MAP {'k': day} FROM t
SELECT id, encode(s), md5(s), to_json(s), json_object('n', n) ->> 'n', to_json([n]) -> 0, CAST(md5(s) AS UUID), printf('%5d', n) FROM t
SELECT id, CAST(n / 10 AS FLOAT) FROM t
SELECT id FROM t WHERE s COLLATE NOCASE = 'ANN'

-- DISTINCT
SELECT DISTINCT g FROM t
SELECT DISTINCT g, b, n % 2 FROM t WHERE s <> ''
SELECT DISTINCT x + 0.0 FROM t
SELECT DISTINCT [g, s] FROM t
SELECT DISTINCT day, d FROM t ORDER BY day DESC, d NULLS FIRST LIMIT 7
SELECT DISTINCT count(*) FROM t GROUP BY s
SELECT DISTINCT b, sum(n) > 0 AS gain FROM t GROUP BY b, g HAVING count(*) > 1

-- Aggregates
SELECT count(*) FROM t
SELECT count(), count(s), count(DISTINCT s), count(1), sum(n), sum(x), sum(d), sum(big), avg(n), avg(x), avg(d), mean(big) FROM t
SELECT min(s), max(s), min(n), max(n), min(x), max(x), min(d), max(d), min(big), max(big), min(b), max(b), min(day), max(day), min("at"), max("at") FROM t
SELECT count(*), sum(n), min(s), max(x) FROM t WHERE g = 'never'
SELECT sum(n) + 1, count(*) * 2, 'all' FROM t HAVING count(*) > 10
SELECT g, count(*), sum(n), sum(x), avg(d), min(s), max(s), min(x), max(big), min(day), max("at"), max(b) FROM t GROUP BY g
SELECT g, min(n), max(s) FROM t WHERE b GROUP BY g
SELECT g FROM t GROUP BY g
SELECT g, b, day, count(*) FROM t GROUP BY ALL
SELECT g, 5, upper(g), sum(n) / count(*) FROM t GROUP BY ALL
SELECT s, d, big, "at", count(*) FROM t GROUP BY 1, 2, 3, 4
SELECT abs(x), count(*) FROM t GROUP BY x
SELECT upper(g) AS u, count(*) AS c FROM t GROUP BY u HAVING c > 2 AND u <> 'B'
SELECT n % 3 + 1, length(g) + 1, count(*) FROM t GROUP BY n % 3, length(g), length(g)
SELECT t.g, G AS again, sum(n) AS n FROM t GROUP BY g HAVING n > 0
SELECT g, sum(n) AS total, total // 2 AS half, total / count(*) FROM t GROUP BY g
SELECT g, sum(n) AS n, avg(n) FROM t GROUP BY g
SELECT g FROM t GROUP BY g HAVING max(n) - min(n) > 12 OR sum(d) < 0
SELECT g, count(DISTINCT s), count(DISTINCT x), sum(DISTINCT n), avg(DISTINCT d), max(DISTINCT n), count(DISTINCT (s, b)) FROM t GROUP BY g
SELECT g, count(*) FILTER (WHERE b), sum(d) FILTER (WHERE n > 0), min(s) FILTER (WHERE s <> ''), count(DISTINCT n) FILTER (WHERE NOT b) FROM t GROUP BY g
SELECT b, sum(b), sum(CASE WHEN n > 0 THEN 1 ELSE 0 END), sum(length(s)), avg(length(s)), min(length(s)), round(avg(n), 2), sum(d * d) FROM t GROUP BY b
SELECT date_trunc('minute', "at"), count(*) FROM t GROUP BY 1
SELECT date_trunc('day', "at") AS local_day, time_bucket(INTERVAL 6 HOUR, "at"), count(*) FROM t GROUP BY ALL
SELECT g, avg("at"), avg("at" - TIMESTAMPTZ '2026-03-28 00:00:00Z'), max("at" - TIMESTAMPTZ '2026-03-28 00:00:00Z'), avg(to_months(CAST(n AS INTEGER))) FROM t GROUP BY g
SELECT [g, s], {'b': b}, count(*) FROM t GROUP BY ALL
SELECT g, [min(n), max(n)], list_transform([1, 2], lambda k: k * count(*)) FROM t GROUP BY g
SELECT CAST(day AS TIMESTAMPTZ) - TIMESTAMPTZ '2025-12-01' AS age, day(age), count(*) FROM t GROUP BY age
SELECT g, count(*) FROM t GROUP BY g ORDER BY CAST(g AS ENUM ('b', '', 'ab', 'a'))

-- ORDER BY, LIMIT and OFFSET
SELECT * FROM t ORDER BY id
SELECT id, s FROM t ORDER BY s, id DESC
SELECT id FROM t ORDER BY x DESC, id LIMIT 5
SELECT id FROM t ORDER BY d NULLS FIRST, big DESC NULLS FIRST, id LIMIT 6 OFFSET 4
SELECT id, n FROM t WHERE b ORDER BY day DESC, "at", b, 1 OFFSET 3
SELECT id FROM t ORDER BY id LIMIT 0
SELECT id FROM t ORDER BY id LIMIT 1 + 2 OFFSET 1000
SELECT id, -n AS n FROM t ORDER BY n, id LIMIT 5
SELECT id, -n AS n FROM t ORDER BY n + 0, id LIMIT 5
SELECT id, -n AS m FROM t ORDER BY m * 2, #1 LIMIT 5
SELECT g, n, id FROM t ORDER BY ALL DESC LIMIT 9
SELECT id, s AS name FROM t ORDER BY name COLLATE NOCASE, id LIMIT 12
SELECT id, s FROM t ORDER BY s COLLATE de DESC, id
SELECT id FROM t ORDER BY [n, length(s)], "at" - TIMESTAMPTZ '2026-03-28 00:00:00Z' DESC, id LIMIT 12
SELECT id FROM t ORDER BY CASE WHEN b THEN [n] END DESC, id LIMIT 12
SELECT s, sum(n) AS total FROM t GROUP BY s ORDER BY total DESC, s LIMIT 3
SELECT s FROM t GROUP BY s HAVING count(*) > 1 ORDER BY max(d) DESC, count(*), s LIMIT 3 OFFSET 1
SELECT g, sum(n) AS n FROM t GROUP BY g ORDER BY n DESC, g
SELECT count(*) FROM t ORDER BY 1 LIMIT 1
