-- Likelihood-ratio, Wald and score tests of a model that is fitted here.

-- The Wald statistic that the coefficients in `slots` of `vector` are zero.
CREATE OR REPLACE MACRO _logit_wald(swept, size, vector, slots) AS
invoke(
    lambda covariance: 0 - _logit_sweep_matrix(covariance, size, slots, covariance)[1],
    _logit_bordered_covariance(swept, size, vector)
);

-- Finishes rows of grp, position, name, events, non_events, chi2, df, n_excluded and note.
CREATE OR REPLACE MACRO _logit_test_result(statistics) AS TABLE
    SELECT
        grp,
        position,
        name,
        events + non_events AS n,
        events,
        CASE WHEN df > 0 THEN _logit_clamp(chi2, 0, 'infinity'::DOUBLE) END AS chi2,
        df::INTEGER AS df,
        exp(log_p) AS p_value,
        log_p / ln(10) AS log10_p,
        n_excluded,
        coalesce(note, CASE WHEN df = 0 THEN 'nothing to test: it adds no term to the model' END) AS note
    FROM (SELECT *, _logit_log_chi2_sf(chi2, df) AS log_p FROM query_table(statistics));

-- From the fits of the full model (1) and the restricted one (2).
CREATE OR REPLACE MACRO _logit_three_tests(fits) AS TABLE
    SELECT
        f.grp,
        unnest([1, 2, 3]) AS position,
        unnest(['likelihood_ratio', 'wald', 'score']) AS name,
        f.events,
        f.non_events,
        unnest([
            CASE
                WHEN f.status <> 'stalled' AND r.status <> 'stalled' THEN 2 * (f.log_likelihood - r.log_likelihood)
            END,
            CASE
                WHEN f.status = 'converged' THEN _logit_wald(f.swept, f.size, f.beta, list_intersect(f.free, r.fixed))
            END,
            CASE
                WHEN
                    r.status <> 'stalled'
                    THEN r.swept[1] - _logit_sweep_matrix(r.swept, r.size, r.fixed, r.information)[1]
            END
        ]) AS chi2,
        len(f.free) - len(r.free) AS df,
        f.n_excluded,
        _logit_fit_note(f) AS note
    FROM query_table(fits) AS f
    INNER JOIN query_table(fits) AS r ON f.grp IS NOT DISTINCT FROM r.grp AND f.model = 1 AND r.model = 2;

CREATE OR REPLACE MACRO _logit_check_restrict(caller, tbl, restrict, features) AS
CASE
    WHEN restrict IS NULL THEN tbl
    ELSE
        coalesce(
            _logit_check_among(caller, 'restrict', restrict, features, 'features'),
            _logit_check_names(caller, tbl, 'restrict', restrict, 250)
        )
END;

--- Fits a model and gives three tests that some of its features have no effect: likelihood ratio, Wald and score.
--- Under separation there is no Wald test.
---
--- Arguments:
---   features, categorical, reference: as for `logit_regression`.
---   restrict: the features tested jointly against zero. All of them by default.
--- Columns: test, n, events, chi2, df, p_value, log10_p, n_excluded, note
--- Example:
---   WITH t (x, y, n) AS (VALUES (0, 1, 1), (0, 0, 3), (1, 1, 3), (1, 0, 1))
---   SELECT test, chi2 FROM logit_tests('t', y, ['x'], weight := n) WHERE test = 'wald';
---   => wald, 1.8104234
CREATE OR REPLACE MACRO logit_tests(
    tbl, label, features, "by" := NULL, weight := 1, categorical := NULL, reference := NULL, restrict := NULL
) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_with_features(
            'logit_tests',
            _logit_check_restrict(
                'logit_tests',
                _logit_check_model('logit_tests', tbl, features, categorical, reference),
                restrict,
                features
            ),
            label, 0, features, "by", weight
        )
    ),

    -- The tested features go last, so that where columns are redundant it is they that give way.
    _logit_fitted AS MATERIALIZED (
        SELECT * FROM _logit_fits(
            'logit_tests',
            '_logit_rows',
            _logit_without(features, restrict) || _logit_within(features, restrict),
            categorical,
            reference,
            [[], coalesce(restrict, features)]
        )
    ),

    _logit_statistics AS (SELECT * FROM _logit_three_tests('_logit_fitted')),

    _logit_result AS (SELECT * RENAME (name AS test) FROM _logit_test_result('_logit_statistics'))

    SELECT * FROM _logit_output('logit_tests', '_logit_rows', '_logit_result');

-- Those of the slots `among` that belong to one feature.
CREATE OR REPLACE MACRO _logit_slots_of(point, feature_no, among) AS
list_filter(among, lambda k: point.feature_nos[k] = feature_no);

CREATE OR REPLACE MACRO _logit_effect_statistics(fits, features) AS TABLE
    SELECT
        grp,
        position,
        features[position] AS name,
        events,
        non_events,
        CASE WHEN status = 'converged' THEN _logit_wald(swept, size, beta, slots) END AS chi2,
        len(slots) AS df,
        n_excluded,
        note
    FROM (
        SELECT f.*, p.position, _logit_fit_note(f) AS note, _logit_slots_of(f, p.position, f.free) AS slots
        FROM query_table(fits) AS f, (SELECT unnest(range(1, len(features) + 1)) AS position) AS p
    );

--- Fits a model and gives the type 3 Wald test of each feature, with all the levels of a categorical one together.
---
--- Arguments:
---   features, categorical, reference: as for `logit_regression`.
--- Columns: feature, n, events, chi2, df, p_value, log10_p, n_excluded, note
--- Example:
---   WITH t (x, y, n) AS (VALUES ('a', 1, 1), ('a', 0, 3), ('b', 1, 3), ('b', 0, 1))
---   SELECT chi2, df FROM logit_effect_tests('t', y, ['x'], weight := n, categorical := ['x']);
---   => 1.8104234, 1
CREATE OR REPLACE MACRO logit_effect_tests(
    tbl, label, features, "by" := NULL, weight := 1, categorical := NULL, reference := NULL
) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_with_features(
            'logit_effect_tests',
            _logit_check_model('logit_effect_tests', tbl, features, categorical, reference),
            label,
            0,
            features,
            "by",
            weight
        )
    ),

    _logit_fitted AS (SELECT * FROM _logit_fits('logit_effect_tests', '_logit_rows', features, categorical, reference)),

    _logit_statistics AS (SELECT * FROM _logit_effect_statistics('_logit_fitted', features)),

    _logit_result AS (SELECT * RENAME (name AS feature) FROM _logit_test_result('_logit_statistics'))

    SELECT * FROM _logit_output('logit_effect_tests', '_logit_rows', '_logit_result');
