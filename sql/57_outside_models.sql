-- Tests of a model that was fitted elsewhere, with no refit. They hold only on the rows it was fitted to.

-- The score test's rows, with each probability as log-odds, infinite at 0 and 1.
CREATE OR REPLACE MACRO _logit_with_shifts(source) AS TABLE
    SELECT * REPLACE (_logit_ln(p) - _logit_ln(1 - p) AS score)
    FROM (SELECT *, _logit_probability('logit_score_test', 'score', score) AS p FROM query_table(source));

-- The moments at each point, swept on its free slots. At a maximum, a Newton step would gain no chi-square.
CREATE OR REPLACE MACRO _logit_examined(caller, design, points, terms, numeric, categorical) AS TABLE
    SELECT
        *,
        _logit_swept(swept, size, wanted) AS free,
        coalesce(-swept[1] < 0.05 AND events > 0 AND non_events > 0, false) AS at_maximum
    FROM (
        SELECT
            p.* RENAME (free AS wanted),
            m.information,
            NULL::VARCHAR AS status,
            NULL::DOUBLE[] AS step,
            _logit_sweep_matrix(m.information, p.size, p.free, m.information) AS swept
        FROM _logit_moments(design, NULL, points, terms, numeric, categorical) AS m
        INNER JOIN query_table(points) AS p ON m.id = p.id
        WHERE
            CASE
                WHEN p.n_rows IS NULL OR m.seen IS NOT DISTINCT FROM p.expected THEN true ELSE _logit_unstable(caller)
            END
    );

CREATE OR REPLACE MACRO _logit_outside_note(f) AS
CASE
    WHEN f.at_maximum OR f.events = 0 OR f.non_events = 0 THEN _logit_fit_note(f)
    ELSE
        'the model is not the maximum-likelihood fit of these features to these rows, so the test does not hold'
        || CASE WHEN f.n_excluded > 0 THEN '; rows with a missing value were left out' ELSE '' END
END;

CREATE OR REPLACE MACRO _logit_score_statistics(source, features, candidates, numeric, categorical) AS TABLE
    WITH _logit_shifted AS NOT MATERIALIZED (SELECT * FROM _logit_with_shifts(source)),

    _logit_observations AS NOT MATERIALIZED (
        SELECT * FROM _logit_design('logit_score_test', '_logit_shifted', numeric, categorical)
    ),

    _logit_summary AS MATERIALIZED (
        SELECT * FROM _logit_design_summary('logit_score_test', '_logit_observations', numeric)
    ),

    _logit_model_terms AS MATERIALIZED (
        SELECT *
        FROM
            _logit_terms(
                'logit_score_test',
                '_logit_observations',
                '_logit_summary',
                features || candidates,
                numeric,
                categorical,
                NULL
            )
    ),

    _logit_at_score AS MATERIALIZED (
        SELECT *, list_resize([0e0], size, 0) AS beta, 'full' AS stage
        FROM _logit_points('_logit_summary', '_logit_model_terms', [candidates])
    ),

    -- Sweeping the features left the efficient score and its variance in the candidates' rows.
    extended AS (
        SELECT
            f.*,
            p.position,
            _logit_outside_note(f) AS note,
            _logit_slots_of(f, len(features) + p.position, f.fixed) AS slots,
            _logit_sweep_matrix(f.swept, f.size, slots, f.information) AS further
        FROM
            _logit_examined(
                'logit_score_test', '_logit_observations', '_logit_at_score', '_logit_model_terms', numeric, categorical
            ) AS f,
            (SELECT unnest(range(1, len(candidates) + 1)) AS position) AS p
    )

    SELECT
        grp,
        position,
        candidates[position] AS name,
        events,
        non_events,
        CASE WHEN at_maximum THEN swept[1] - further[1] END AS chi2,
        len(_logit_swept(further, size, slots)) AS df,
        n_excluded,
        note
    FROM extended;

--- The score, or Lagrange multiplier, test of adding each candidate to a model fitted elsewhere. It holds only on the
--- fitting sample: where the gradient on `features` is worth a chi-square of 0.05 or more, it gives NULL and a note.
---
--- Arguments:
---   score: the model's probabilities.
---   features: the model's features, or [] for an intercept-only model.
---   candidates: the columns to try, each on its own. A row that lacks any of them is left out.
---   categorical: the features and candidates to dummy-code.
---   reference: accepted as by the other model macros. The test is the same whichever level is the reference.
--- Columns: candidate, n, events, chi2, df, p_value, log10_p, n_excluded, note
--- Example:
---   WITH t (x, y, n) AS (VALUES (0, 1, 1), (0, 0, 3), (1, 1, 3), (1, 0, 1))
---   SELECT candidate, chi2 FROM logit_score_test('t', y, 0.5, [], ['x'], weight := n);
---   => x, 2
CREATE OR REPLACE MACRO logit_score_test(
    tbl, label, score, features, candidates, "by" := NULL, weight := 1, categorical := NULL, reference := NULL
) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_with_features(
            'logit_score_test',
            _logit_check_model(
                'logit_score_test',
                _logit_check_names('logit_score_test', tbl, 'candidates', candidates, 249),
                features || candidates,
                categorical,
                reference
            ),
            label, score, features || candidates, "by", weight
        )
    ),

    _logit_statistics AS (
        SELECT * FROM _logit_score_statistics(
            '_logit_rows',
            features::VARCHAR[],
            candidates,
            _logit_without(features || candidates, categorical),
            _logit_within(features || candidates, categorical)
        )
    ),

    _logit_result AS (SELECT * RENAME (name AS candidate) FROM _logit_test_result('_logit_statistics'))

    SELECT * FROM _logit_output('logit_score_test', '_logit_rows', '_logit_result');
