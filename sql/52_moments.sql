-- One pass over the rows: the log-likelihood, gradient and information matrix at given coefficients.
--
-- The numeric block is a wide list of plain sums, over centred features so that a year or a balance loses no digits.
-- The blocks of the categorical features come from the same sums, grouped by the combination of levels.
--
-- `points` has a row for each fit: id, grp, size, beta (by slot), centres and `stage`. The stage is 'full';
-- or 'sample', to read the sample alone; or 'gradient', to leave the matrix at 0 inside its border.

-- The rows that each point reads, with centred features d1, d2, ..., the slots s1, s2, ... of their levels, and
-- log-odds.
CREATE OR REPLACE MACRO _logit_rows_at_sql(design, points, terms, numeric, categorical, stage) AS
concat(
    'SELECT p.id, r.event, r.weight::DOUBLE AS weight, r.checksum', _logit_each(numeric, ', r.x{0} - p.m{0} AS d{0}'),
    _logit_each(categorical, ', l{0}.slot AS s{0}'),
    ', r.shift + p.b0',
    _logit_each(numeric, ' + p.b{0} * (r.x{0} - p.m{0})'),
    _logit_each(categorical, ' + l{0}.b'),
    ' AS log_odds ',
    'FROM ',
    design,
    ' AS r JOIN (SELECT id, grp, beta[1] AS b0',
    _logit_each(numeric, ', beta[{0} + 1] AS b{0}, centres[{0}] AS m{0}'),
    ' FROM ', points, ' WHERE stage = ''', stage, ''') AS p ON _logit_same_group(r.grp, p.grp)',
    _logit_each(categorical, concat(
        ' LEFT JOIN (SELECT q.id, t.key, t.slot::SMALLINT AS slot, q.beta[t.slot] AS b FROM ',
        terms,
        ' AS t JOIN ',
        points,
        ' AS q ON t.grp IS NOT DISTINCT FROM q.grp WHERE t.place = {0}) AS l{0} ',
        'ON l{0}.id = p.id AND l{0}.key = hash(r.c{0})'
    )),
    ' WHERE r.usable'
);

-- The sums of the matrix: `firsts` over 1, d1, d2, ..., and `dense` over the lower triangle of their products.
CREATE OR REPLACE MACRO _logit_curvature_sql(numeric) AS
concat(
    '[sum(w)', _logit_each(numeric, ', sum(w{0})'), '] AS firsts, [sum(w)',
    list_aggregate(
        [''] || list_transform(range(1, len(numeric) + 1), lambda i: replace(
            concat(', sum(w#)', _logit_each(numeric[:i], ', sum(w# * d{0})')), '#', i::VARCHAR
        )),
        'string_agg',
        ''
    ),
    '] AS dense'
);

-- One row for each point and combination of levels.
CREATE OR REPLACE MACRO _logit_patterns_sql(rows_sql, numeric, categorical, curved) AS
concat(
    'SELECT id, [', _logit_each(categorical, 's{0}', ', '), ']::SMALLINT[] AS slots, count(*) AS n_rows, ',
    'sum(weight * ln(chance)) AS log_likelihood, ',
    '[sum(residual)', _logit_each(numeric, ', sum(residual * d{0})'), '] AS gradient',
    CASE
        WHEN curved
            THEN concat(
                ', count_if(event) AS event_rows, max(checksum) AS checksum, ', _logit_curvature_sql(numeric),
                ' FROM (SELECT *', _logit_each(numeric, ', w * d{0} AS w{0}')
            )
        ELSE ' FROM (SELECT *'
    END,
    ' FROM (SELECT *, odds * miss AS chance, weight * miss * (odds * miss) AS w, weight * miss * side AS residual',
    ' FROM (SELECT *, 1 / (1 + odds) AS miss',
    ' FROM (SELECT *, exp(_logit_clamp(side * log_odds, -700, 700)) AS odds',
    ' FROM (SELECT *, 2 * event::DOUBLE - 1 AS side FROM (', rows_sql, ')))))) GROUP BY id',
    _logit_each(categorical, ', s{0}')
);

-- With few terms the matrix costs little more than the gradient, so there is no gradient stage.
CREATE OR REPLACE MACRO _logit_has_gradient_stage(numeric) AS
len(numeric) > 15;

-- One row a point: id, log_likelihood, `information` with the gradient as its border, and what shows the rows read.
-- Without a sample, every point is at the full stage.
CREATE OR REPLACE MACRO _logit_moments(design, sample, points, terms, numeric, categorical) AS TABLE
    WITH patterns AS MATERIALIZED (
        SELECT * FROM query(concat_ws(
            ' UNION ALL BY NAME ',
            _logit_patterns_sql(
                concat_ws(
                    ' UNION ALL ',
                    _logit_rows_at_sql(design, points, terms, numeric, categorical, 'full'),
                    CASE
                        WHEN sample IS NOT NULL
                            THEN _logit_rows_at_sql(sample, points, terms, numeric, categorical, 'sample')
                    END
                ),
                numeric, categorical, true
            ),
            CASE
                WHEN sample IS NOT NULL AND _logit_has_gradient_stage(numeric) THEN _logit_patterns_sql(
                    _logit_rows_at_sql(design, points, terms, numeric, categorical, 'gradient'),
                    numeric, categorical, false
                )
            END
        ))
    ),

    triangle AS (
        SELECT id, i, j, sum(value) AS value
        FROM (
            SELECT
                id,
                unnest(range(1, len(gradient) + 1) || flatten(
                    list_transform(range(1, len(gradient) + 1), lambda r: list_resize([r], r, r))
                )) AS i,
                unnest(list_resize([0], len(gradient), 0) || flatten(
                    list_transform(range(1, len(gradient) + 1), lambda r: range(1, r + 1))
                )) AS j,
                unnest(list_concat(gradient, dense)) AS value
            FROM patterns
            UNION ALL
            SELECT
                id,
                slot AS i,
                unnest(range(len(numeric) + 2) || slots[:place]) AS j,
                unnest(list_resize(list_concat(gradient[:1], firsts), len(numeric) + 2 + place, firsts[1])) AS value
            FROM (SELECT *, unnest(slots) AS slot, unnest(range(1, len(categorical) + 1)) AS place FROM patterns)
        )
        GROUP BY id, i, j
    ),

    matrices AS (
        SELECT g.id, list(coalesce(t.value, 0) ORDER BY g.place ASC) AS information
        FROM (SELECT id, size + 1 AS width, unnest(range(width * width)) AS place FROM query_table(points)) AS g
        LEFT JOIN triangle AS t
            ON
                g.id = t.id
                AND t.i = greatest(g.place // g.width, g.place % g.width)
                AND t.j = least(g.place // g.width, g.place % g.width)
        GROUP BY g.id
    )

    SELECT m.*, s.log_likelihood, s.seen
    FROM matrices AS m
    LEFT JOIN (
        SELECT id, sum(log_likelihood) AS log_likelihood, (sum(n_rows), sum(event_rows), max(checksum)) AS seen
        FROM patterns
        GROUP BY id
    ) AS s ON m.id = s.id;

-- One point for each group and model. `held` lists the features that a model holds at zero, and so its `free` slots.
CREATE OR REPLACE MACRO _logit_points(summary, terms, held) AS TABLE
    SELECT
        (row_number() OVER ())::INTEGER AS id,
        s.*,
        t.* EXCLUDE (grp),
        (s.n_rows::HUGEINT, s.event_rows::HUGEINT, s.checksum) AS expected
    FROM query_table(summary) AS s
    INNER JOIN (
        SELECT
            grp,
            model,
            count(*) AS size,
            list(term ORDER BY slot ASC) AS names,
            list(feature_no ORDER BY slot ASC) AS feature_nos,
            list(reach ORDER BY slot ASC) AS reach,
            list(slot ORDER BY feature_no ASC, slot ASC) FILTER (
                NOT is_reference AND _logit_place_of(held[model], feature) IS NULL
            ) AS free,
            coalesce(
                list(slot ORDER BY feature_no ASC, slot ASC) FILTER (
                    NOT is_reference AND _logit_place_of(held[model], feature) IS NOT NULL
                ),
                []
            ) AS fixed
        FROM query_table(terms), (SELECT unnest(range(1, len(held) + 1)) AS model)
        GROUP BY grp, model
    ) AS t ON s.grp IS NOT DISTINCT FROM t.grp;
