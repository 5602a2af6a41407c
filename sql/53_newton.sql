-- Maximum likelihood by Newton's method, one pass over the rows a round.
--
-- A large table is fitted in stages. Rounds on a sample come first. Then come passes that sum the gradient alone and
-- borrow the sample's matrix, which leaves about one full pass. The earlier stages only choose where the full rounds
-- start: one that fails in any way is dropped.

-- The chance of a row being sampled: up to 40,000 of each class, and no more than a sixteenth of the table.
CREATE OR REPLACE MACRO _logit_sample_rate(class_rows, n_rows) AS
least(1, least(40000, n_rows / 32e0) / greatest(class_rows, 1));

CREATE OR REPLACE MACRO _logit_sample(design, summary) AS TABLE
    SELECT * EXCLUDE (rate, drawn) REPLACE (weight / rate AS weight)
    FROM (
        SELECT r.*, CASE WHEN r.event THEN s.event_rate ELSE s.non_event_rate END AS rate, random() < rate AS drawn
        FROM query_table(design) AS r
        INNER JOIN (
            SELECT
                grp,
                _logit_sample_rate(event_rows, n_rows) AS event_rate,
                _logit_sample_rate(n_rows - event_rows, n_rows) AS non_event_rate
            FROM query_table(summary)
            WHERE n_rows >= 100000
        ) AS s ON _logit_same_group(r.grp, s.grp)
    )
    WHERE drawn;

-- DuckDB gives a round of a recursive query as many threads as its working table seems to need. These rows, which
-- match no fit, get a large table all of them.
CREATE OR REPLACE MACRO _logit_idle_rows(fits) AS TABLE
    SELECT NULL::INTEGER AS id FROM range(8192 * current_setting('threads'))
    WHERE (SELECT sum(n_rows) FROM query_table(fits)) >= 50000;

-- What one round found. Near a maximum the gain is squared each round, until the step is `small` or only
-- rounding is left.
-- Under separation it dies away by a constant factor while the steps stay large, or a pivot vanishes.
CREATE OR REPLACE MACRO _logit_verdict(s, p, log_likelihood, kept, gain, small, largest) AS
CASE
    WHEN
        NOT coalesce(
            log_likelihood >= s.log_likelihood - 1e-9 * abs(s.log_likelihood) AND NOT isnan(log_likelihood), s.round = 0
        )
        THEN 'overshot'
    WHEN s.judged AND len(kept) < len(s.free) THEN 'separated'
    WHEN s.stage = 'sample' AND gain < 1e-3 * least(p.events, p.non_events) AND largest < 0.3 THEN 'converged'
    WHEN small THEN 'converged'
    WHEN s.stage = 'gradient' AND (largest > 1 OR gain > 0.2 * s.gain) THEN 'distrusted'
    WHEN gain < 1e-10 * least(1, (p.events + p.non_events) / p.n_rows::DOUBLE) AND gain > 0.05 * s.gain
        THEN CASE WHEN largest > 0.1 THEN 'separated' ELSE 'converged' END
    ELSE 'improved'
END;

-- The stage after this round. The gradient stage goes on until its next step should be small.
CREATE OR REPLACE MACRO _logit_next_stage(s, verdict, kept, gain, largest, numeric) AS
CASE
    WHEN s.stage = 'sample' AND len(kept) = len(s.free)
        THEN CASE
            WHEN verdict = 'converged' AND _logit_has_gradient_stage(numeric) THEN 'gradient'
            WHEN verdict IN ('improved', 'overshot') AND s.round < 9 THEN 'sample'
            ELSE 'full'
        END
    WHEN s.stage = 'gradient' AND verdict = 'improved' AND coalesce(largest * sqrt(gain / s.gain) > 1e-7, true)
        THEN 'gradient'
    ELSE 'full'
END;

-- One row a point, with `status` ('converged', 'separated', 'stalled' or NULL with one class), the centred `beta`, the
-- last `step`, the `free` slots that were not redundant, log_likelihood, `information` and its `swept` form.
CREATE OR REPLACE MACRO _logit_newton(caller, design, summary, terms, points, numeric, categorical) AS TABLE
    WITH RECURSIVE _logit_sampled AS MATERIALIZED (SELECT * FROM _logit_sample(design, summary)),

    _logit_starts AS MATERIALIZED (
        SELECT *, list_resize([CASE WHEN shifted THEN 0 ELSE ln(events::DOUBLE / non_events) END], size, 0) AS start
        FROM query_table(points)
        WHERE events > 0 AND non_events > 0
    ),

    rounds AS (
        SELECT
            id,
            CASE WHEN n_rows >= 100000 AND (shifted OR len(free) > 1) THEN 'sample' ELSE 'full' END AS stage,
            0 AS round,
            false AS judged,
            NULL::VARCHAR AS status,
            free,
            start AS beta,
            list_resize([0e0], size, 0) AS step,
            NULL::DOUBLE AS log_likelihood,
            NULL::DOUBLE AS gain,
            NULL::DOUBLE[] AS information,
            NULL::DOUBLE[] AS swept
        FROM _logit_starts
        UNION ALL BY NAME
        SELECT * FROM _logit_idle_rows('_logit_starts')
        UNION ALL
        (
            WITH _logit_unfinished AS (
                SELECT r.*, p.grp, p.size, p.centres, p.n_rows
                FROM rounds AS r
                INNER JOIN _logit_starts AS p USING (id)
                WHERE r.status IS NULL
            ),

            _logit_current AS MATERIALIZED (SELECT * FROM _logit_few('_logit_unfinished')),

            measured AS (
                SELECT s, p, m.* EXCLUDE (id), s.size, s.free, s.swept AS borrowed
                FROM _logit_moments(design, '_logit_sampled', '_logit_current', terms, numeric, categorical) AS m
                INNER JOIN _logit_current AS s ON m.id = s.id
                INNER JOIN _logit_starts AS p ON m.id = p.id
                WHERE if(s.stage <> 'full' OR m.seen IS NOT DISTINCT FROM p.expected, true, _logit_unstable(caller))
            ),

            stepped AS (
                SELECT
                    *,
                    _logit_swept(swept, size, free) AS kept,
                    -swept[1] AS gain,
                    list_transform(
                        range(1, size + 1),
                        lambda k: if(_logit_at(swept, size, k, k) < 0 AND list_contains(free, k), swept[k + 1], 0)
                    ) AS step
                FROM (
                    SELECT
                        *,
                        CASE
                            WHEN s.stage = 'gradient'
                                THEN _logit_solve_again(borrowed, size, free, information[2:size + 1])
                            ELSE _logit_sweep_matrix(information, size, free, information)
                        END AS swept
                    FROM measured
                )
            ),

            judged AS (
                SELECT *, _logit_verdict(s, p, log_likelihood, kept, gain, small, largest) AS verdict
                FROM (
                    SELECT
                        *,
                        list_max(list_transform(step, lambda change, k: abs(change) * p.reach[k])) AS largest,
                        list_bool_and(list_transform(
                            step, lambda change, k:
                            abs(change) * p.reach[k] < CASE WHEN p.n_rows < 100000 THEN 1e-10 ELSE 2e-7 END
                            OR change * change < -1e-20 * _logit_at(swept, s.size, k, k)
                        )) AS small
                    FROM stepped
                )
            ),

            staged AS (SELECT *, _logit_next_stage(s, verdict, kept, gain, largest, numeric) AS stage FROM judged)

            SELECT
                s.id,
                stage,
                CASE WHEN stage = s.stage THEN s.round + 1 ELSE 0 END AS round,
                s.stage = 'full' AS judged,
                CASE
                    WHEN s.stage <> 'full' THEN NULL
                    WHEN verdict IN ('converged', 'separated') THEN verdict
                    WHEN s.round >= 100 THEN 'stalled'
                END AS status,
                CASE WHEN s.stage <> 'full' OR s.judged THEN s.free ELSE kept END AS free,
                CASE
                    WHEN s.stage = 'sample' AND stage = 'full' AND (verdict <> 'converged' OR len(kept) < len(s.free))
                        THEN p.start
                    WHEN verdict IN ('separated', 'distrusted') THEN s.beta
                    WHEN verdict = 'overshot'
                        THEN list_transform(s.beta, lambda b, k: b - if(stage = s.stage, 0.75, 1) * s.step[k])
                    ELSE list_transform(s.beta, lambda b, k: b + step[k])
                END AS beta,
                CASE verdict
                    WHEN 'separated' THEN s.step
                    WHEN 'overshot' THEN list_transform(s.step, lambda change: change / 4)
                    ELSE step
                END AS step,
                CASE
                    WHEN stage = s.stage THEN if(verdict = 'overshot', s.log_likelihood, log_likelihood)
                END AS log_likelihood,
                CASE WHEN stage = s.stage THEN if(verdict = 'overshot', s.gain, gain) END AS gain,
                CASE WHEN verdict <> 'improved' THEN information END AS information,
                CASE WHEN verdict <> 'improved' OR stage = 'gradient' THEN swept END AS swept
            FROM staged
            UNION ALL BY NAME
            SELECT * FROM _logit_idle_rows('_logit_current')
        )
    )

    SELECT
        p.* EXCLUDE (free),
        p.free AS wanted,
        r.* EXCLUDE (id, stage, judged, gain)
    FROM query_table(points) AS p
    LEFT JOIN (SELECT * FROM rounds WHERE status IS NOT NULL) AS r ON p.id = r.id;

-- Why a fit's figures are missing or should be read with care.
CREATE OR REPLACE MACRO _logit_fit_note(f) AS
coalesce(_logit_class_note(f.events, f.non_events), _logit_notes(
    CASE f.status
        WHEN 'separated'
            THEN 'separation: no finite estimate exists for ' || array_to_string(list_filter(
                f.names, lambda name, k:
                k > 1
                AND abs(f.step[k]) * f.reach[k]
                > 1e-3 * list_max(list_transform(f.step, lambda change, j: abs(change) * f.reach[j]))
            ), ', ')
        WHEN 'stalled' THEN 'did not converge in 100 rounds'
    END,
    'redundant, given the terms before: ' || nullif(array_to_string(
        list_select(f.names, list_filter(f.wanted, lambda k: NOT list_contains(f.free, k))), ', '
    ), '')
));
