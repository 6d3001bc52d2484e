-- SPDX-License-Identifier: GPL-2.0-or-later
-- A shop's orders: inserts, indexes, joins, sorts and text functions. The same on every run.
--   sqlite3 :memory: < work.sql                                       200,000 orders
--   sqlite3 -cmd '.parameter set @rows 5000' :memory: < work.sql      any other size

CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT, region INTEGER);
CREATE TABLE sale(id INTEGER PRIMARY KEY, customer INTEGER, cents INTEGER, note TEXT);

WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 999)
INSERT INTO customer SELECT i, printf('customer-%04d', i * 37 % 1000), i % 12 FROM n;

WITH RECURSIVE n(i, noise) AS (
	SELECT 1, 1
	UNION ALL
	SELECT i + 1, noise * 48271 % 2147483647 FROM n WHERE i < coalesce(@rows, 200000)
)
INSERT INTO sale SELECT i, noise % 1000, noise / 1000 % 10000, printf('%x-%d', noise, i) FROM n;

CREATE INDEX sale_by_customer ON sale(customer, cents);
CREATE INDEX sale_by_note ON sale(note);

SELECT 'orders', count(*), sum(cents) FROM sale;

SELECT 'best region', region, sum(cents) AS total
FROM sale JOIN customer ON customer.id = sale.customer
GROUP BY region ORDER BY total DESC LIMIT 1;

SELECT 'notes', count(DISTINCT upper(substr(note, 1, 4))) FROM sale WHERE note LIKE '%a%1%';

SELECT 'highest running total', max(running)
FROM (SELECT sum(cents) OVER (PARTITION BY customer ORDER BY id) AS running FROM sale);

UPDATE sale SET note = replace(note, '-', '/'), cents = cents + 1 WHERE id % 3 = 0;
DELETE FROM sale WHERE cents < 2000;
SELECT 'left', count(*) FROM sale;
