-- As views.sql, over t and a second object u with the same fields. Each must be incremental, until "-- Rerun".

-- Joins
SELECT t.id, u.id, t.s, u.d FROM t JOIN u ON t.n = u.n
SELECT t.id, u.g FROM t LEFT JOIN u ON t.n = u.id
SELECT t.id, u.id, 1 AS one FROM t RIGHT JOIN u ON t.n = u.id AND t.b AND u.n > 0
SELECT t.id, u.id FROM t FULL JOIN u ON t.g = u.g AND t.s = u.s AND t.n < u.n
SELECT t.id, u.id FROM t FULL JOIN u ON t.n = u.id WHERE t.b OR u.b
SELECT t.id, v.one FROM t LEFT JOIN (SELECT id, 1 AS one FROM u WHERE b) v ON v.id = t.n WHERE v.one IS NULL
SELECT * FROM t JOIN u USING (id, b)
SELECT n, t.id, u.id, u.n FROM t FULL JOIN u USING (n)
SELECT a.id, b.id FROM t a, t b WHERE a.n = b.id AND a.g <> b.g
SELECT t.id, u.id FROM t JOIN u ON t.x = u.n AND t.day = u.day
SELECT t.id FROM t SEMI JOIN u ON t.g = u.g AND t.n > u.n + 12
SELECT t.* FROM t ANTI JOIN u ON t.n = u.id
SELECT id FROM t WHERE n IN (SELECT id FROM u WHERE b) AND NOT EXISTS (SELECT 1 FROM u WHERE u.s = t.s AND u.n > t.n)
SELECT id FROM t WHERE EXISTS (SELECT * FROM t other WHERE other.id = t.n AND b)
SELECT u.g, w.b, count(*), sum(t.d), max(t.s) FROM t JOIN u ON t.n = u.id LEFT JOIN t w ON w.id = u.n GROUP BY ALL
SELECT t.id, u.s FROM t JOIN u ON t.n = u.n ORDER BY s, t.id, u.id LIMIT 7

-- Subqueries, CTEs and unions
SELECT c, count(*) FROM (SELECT s, count(*) AS c FROM t GROUP BY s) GROUP BY c
SELECT max(c), count(*) FROM (SELECT count(*) AS c FROM t)
WITH totals(k, total) AS (SELECT g, sum(n) FROM t GROUP BY g) SELECT a.k, b.k FROM totals a JOIN totals b ON a.total % 2 = b.total % 2
WITH u AS (SELECT id, n + 1 AS n FROM u), v AS (SELECT * FROM u WHERE n > 0) SELECT t.id, v.n FROM t JOIN v USING (id)
SELECT t.id, t.n - m.mean FROM t JOIN (SELECT g, avg(n) AS mean FROM t GROUP BY g) m USING (g)
SELECT g, n FROM t UNION ALL SELECT s, d FROM u UNION ALL SELECT g, count(*) FROM u GROUP BY g
SELECT g, b FROM t UNION SELECT s, b FROM u ORDER BY 2, g LIMIT 9
SELECT sum(n), count(*) FROM (SELECT n FROM t ORDER BY x DESC, id LIMIT 5)
SELECT id, -n FROM (SELECT * FROM t ORDER BY s DESC, id) WHERE b

-- Statistics
SELECT g, median(n), median(x), median(n) FILTER (WHERE b), median(d), median(s), quantile_cont(d, 0.95), quantile_cont(n, 0.3) FROM t GROUP BY g
SELECT quantile_disc(n, 0.7), quantile(day, 0), quantile_disc(big, 1), percentile_cont(0.9) WITHIN GROUP (ORDER BY n) FROM t
SELECT b, stddev(n), stddev_pop(d), variance(n + 1e3), var_pop(DISTINCT n) FROM t GROUP BY b
SELECT g, bool_and(b), arg_max(s, id), string_agg(s, ',' ORDER BY id), list(n ORDER BY id), count(*) FROM t GROUP BY g

-- Windows
SELECT id, g FROM t QUALIFY row_number() OVER (PARTITION BY g ORDER BY n DESC, id) <= 3
SELECT * FROM (SELECT id, s, row_number() OVER (PARTITION BY b, g ORDER BY s NULLS FIRST, id) AS place FROM t) WHERE place = 2
SELECT g, s, row_number() OVER (PARTITION BY g ORDER BY sum(n) DESC, s) AS place FROM t GROUP BY g, s QUALIFY place < 3
SELECT id FROM t QUALIFY row_number() OVER (ORDER BY day, id) <= 4
SELECT id, sum(d) OVER (PARTITION BY g ORDER BY id), lag(s) OVER (PARTITION BY g, b ORDER BY id), rank() OVER (PARTITION BY g ORDER BY n) FROM t

-- The clock
SELECT id FROM t WHERE "at" > now() - INTERVAL 5 HOUR
SELECT g, count(*), max(n) FROM t WHERE b AND now() >= "at" + INTERVAL 1 HOUR GROUP BY g
SELECT id FROM t WHERE "at" BETWEEN now() - INTERVAL 1 DAY AND now()
SELECT id FROM t WHERE CAST("at" AS DATE) = CAST(now() AS DATE)
SELECT id FROM t WHERE now() - "at" < INTERVAL 3 HOUR
SELECT g FROM t GROUP BY g HAVING max("at") FILTER (WHERE n = 1) < date_trunc('hour', now())
SELECT t.id, u.id FROM t LEFT JOIN u ON t.n = u.id WHERE u."at" > now() - INTERVAL 9 HOUR AND t."at" < now()

-- Rerun
SELECT g, b, count(*) FROM t GROUP BY ROLLUP (g, b)
SELECT n FROM t EXCEPT SELECT n FROM u
SELECT id, (SELECT max(n) FROM u) FROM t WHERE n NOT IN (SELECT id FROM u) ORDER BY s, id
SELECT id, sum(n) OVER (ORDER BY id), now() > "at" FROM t ORDER BY 2, 1 LIMIT 10
