-- The Wald test of coefficients that were estimated elsewhere.

-- The terms with their estimates from the model. A level that the model lacks, or else holds at 0, is the reference.
-- A model table that has the group columns gives each group its own rows.
CREATE OR REPLACE MACRO _logit_matched_terms(source, terms, coefficients) AS TABLE
    WITH groups AS (
        SELECT grp, to_json(named) AS key
        FROM
            (
                SELECT grp, unnest(_logit_named_group(grp, source), recursive := true)
                FROM query_table(terms)
                WHERE slot = 1
            ) AS named
    ),

    given AS (
        SELECT g.grp, c.*
        FROM groups AS g, query_table(coefficients) AS c
        WHERE
            list_bool_and(
                list_transform(
                    json_keys(g.key), lambda name: name = 'grp' OR NOT list_contains(json_keys(c.whole), name)
                    OR json_contains(c.whole, json_object(name, g.key -> ('/' || name)))
                )
            )
        QUALIFY _logit_once('logit_wald_test', c.term, count(*) OVER (PARTITION BY g.grp, lower(c.feature), c.level))
    ),

    matched AS (
        SELECT
            t.* REPLACE (
                t.place IS NOT NULL AND row_number() OVER (
                    PARTITION BY t.grp, t.place
                    ORDER BY c.term IS NULL DESC, c.estimate = 0 DESC NULLS LAST, t.is_reference DESC, t.slot ASC
                ) = 1 AS is_reference
            ),
            c.term AS given_term,
            c.estimate
        FROM query_table(terms) AS t
        LEFT JOIN given AS c
            ON
                t.grp IS NOT DISTINCT FROM c.grp
                AND lower(coalesce(t.feature, t.term)) = lower(c.feature)
                AND t.level IS NOT DISTINCT FROM c.level
    )

    SELECT * FROM matched
    WHERE CASE
        WHEN given_term IS NULL AND NOT is_reference
            THEN _logit_fail('logit_wald_test', concat(
                'model must have a row for each term, but has none for ', term, '. Check features and categorical.'
            ))
        WHEN is_reference AND estimate <> 0
            THEN _logit_fail('logit_wald_test', concat(
                'model must leave out one level of ', feature, ', or hold it at 0, as the reference.'
            ))
        ELSE true
    END;

CREATE OR REPLACE MACRO _logit_wald_statistics(
    source, coefficients, features, numeric, categorical, tested, null_values
) AS TABLE
    WITH _logit_observations AS NOT MATERIALIZED (
        SELECT * FROM _logit_design('logit_wald_test', source, numeric, categorical)
    ),

    _logit_summary AS MATERIALIZED (
        SELECT * FROM _logit_design_summary('logit_wald_test', '_logit_observations', numeric)
    ),

    _logit_data_terms AS MATERIALIZED (
        SELECT *
        FROM
            _logit_terms(
                'logit_wald_test', '_logit_observations', '_logit_summary', features, numeric, categorical, NULL
            )
    ),

    _logit_model_terms AS MATERIALIZED (SELECT * FROM _logit_matched_terms(source, '_logit_data_terms', coefficients)),

    vectors AS (
        SELECT
            grp,
            list(coalesce(estimate, 0) ORDER BY slot ASC) AS raw,
            sum(coalesce(estimate, 0) * centre) AS centring,
            list(coalesce(estimate, 0) - coalesce(_logit_lookup(null_values, term)::DOUBLE, 0) ORDER BY slot ASC)
                AS departure,
            list(slot) FILTER (estimate IS NOT NULL AND NOT is_reference) AS estimated,
            list(slot) FILTER (_logit_place_of(tested, feature) IS NOT NULL) AS tested_slots
        FROM _logit_model_terms,
            (
                SELECT list(DISTINCT term) AS known
                FROM _logit_model_terms
                WHERE _logit_place_of(tested, feature) IS NOT NULL
            )
        GROUP BY grp
        HAVING
            _logit_check_among(
                'logit_wald_test', 'null_values', map_keys(_logit_as_map(null_values)), max(known), 'terms under test'
            ) IS NULL
    ),

    _logit_at_model AS MATERIALIZED (
        SELECT
            p.* REPLACE (list_filter(p.free, lambda k: list_contains(v.estimated, k)) AS free),
            [v.raw[1] + v.centring] || v.raw[2:] AS beta,
            v.departure,
            v.tested_slots,
            'full' AS stage
        FROM _logit_points('_logit_summary', '_logit_model_terms', [[]::VARCHAR[]]) AS p
        INNER JOIN vectors AS v ON p.grp IS NOT DISTINCT FROM v.grp
    )

    SELECT
        grp,
        0 AS position,
        NULL AS name,
        events,
        non_events,
        CASE WHEN at_maximum THEN _logit_wald(swept, size, departure, list_intersect(free, tested_slots)) END AS chi2,
        len(list_intersect(free, tested_slots)) AS df,
        n_excluded,
        _logit_outside_note(f) AS note
    FROM
        _logit_examined(
            'logit_wald_test', '_logit_observations', '_logit_at_model', '_logit_model_terms', numeric, categorical
        ) AS f;

--- The joint Wald test of coefficients estimated elsewhere. It holds only on the fitting sample: where the gradient is
--- worth a chi-square of 0.05 or more, it gives NULL and a note.
---
--- Arguments:
---   model: the name of a table of `term` and `estimate`. If it has the columns of `by`, each group takes its own rows.
---   features, categorical: as for `logit_regression`. The model's own reference levels are used.
---   restrict: the features tested. All of them by default.
---   null_values: a struct of the values to test terms against, such as {'age': 0.07}. Zero by default.
--- Columns: n, events, chi2, df, p_value, log10_p, n_excluded, note
--- Example:
---   WITH t (x, y, n) AS (VALUES (0, 1, 1), (0, 0, 3), (1, 1, 3), (1, 0, 1)),
---   model (term, estimate) AS (VALUES ('intercept', -ln(3)), ('x', ln(9)))
---   SELECT chi2, df FROM logit_wald_test('t', y, 'model', ['x'], weight := n);
---   => 1.8104234, 1
CREATE OR REPLACE MACRO logit_wald_test(
    tbl, label, model, features, "by" := NULL, weight := 1, categorical := NULL, reference := NULL, restrict := NULL,
    null_values := NULL
) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_with_features(
            'logit_wald_test',
            _logit_check_restrict(
                'logit_wald_test',
                _logit_check_model('logit_wald_test', tbl, features, categorical, reference),
                restrict,
                features
            ),
            label, 0, features, "by", weight
        )
    ),

    _logit_given AS MATERIALIZED (SELECT * FROM _logit_coefficients('logit_wald_test', model, features, reference)),

    _logit_statistics AS (
        SELECT * FROM _logit_wald_statistics(
            '_logit_rows',
            '_logit_given',
            features,
            _logit_without(features, categorical),
            _logit_within(features, categorical),
            coalesce(restrict, features), null_values
        )
    ),

    _logit_result AS (SELECT * EXCLUDE (name) FROM _logit_test_result('_logit_statistics'))

    SELECT * FROM _logit_output('logit_wald_test', '_logit_rows', '_logit_result');
