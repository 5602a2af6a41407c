-- The moments of a model that was fitted elsewhere, from its probabilities or its table of coefficients.

-- The model's rows: term, its feature and level, estimate, and the `whole` row as JSON. A level named in `reference`
-- is added at 0 if the model leaves it out.
CREATE OR REPLACE MACRO _logit_coefficients(caller, model, features, reference) AS TABLE
    WITH _logit_listed AS (
        SELECT _logit_row.term::VARCHAR AS term, _logit_row.estimate::DOUBLE AS estimate, to_json(_logit_row) AS whole
        FROM query_table(model) AS _logit_row
    ),

    _logit_completed AS (
        SELECT * FROM _logit_listed
        UNION ALL
        SELECT entry.key || '=' || entry.value, 0, '{}'::JSON
        FROM (SELECT unnest(map_entries(_logit_as_map(reference))) AS entry)
        WHERE NOT EXISTS (
            SELECT 1 FROM _logit_listed
            WHERE
                starts_with(lower(term), lower(entry.key) || '=')
                AND if(
                    estimate = 0,
                    _logit_value_key(term[length(entry.key) + 2:]) = _logit_value_key(entry.value),
                    term[length(entry.key) + 2:] = entry.value
                )
        )
    )

    SELECT
        *,
        CASE WHEN length(term) > length(feature) THEN term[length(feature) + 2:] END AS level
    FROM (
        SELECT
            *,
            coalesce(
                (['intercept'] || features)[_logit_place_of(['intercept'] || features, term)],
                list_filter(features, lambda name: starts_with(lower(term), lower(name) || '='))[1]
            ) AS feature
        FROM _logit_completed
    )
    WHERE CASE
        WHEN feature IS NULL
            THEN _logit_fail(caller, concat(
                'every term of the model must be intercept or belong to one of features, but found ',
                coalesce(term, 'NULL'),
                '. Add it to features, or if it is the constant, name it intercept.'
            ))
        WHEN
            NOT isfinite(estimate)
            THEN _logit_fail(caller, concat('estimates must be finite or NULL, but ', term, ' has ', estimate, '.'))
        ELSE true
    END;

CREATE OR REPLACE MACRO _logit_once(caller, term, copies) AS
CASE
    WHEN copies > 1
        THEN _logit_fail(caller, concat(
            'model must have one row for each term, but has ',
            copies,
            ' for ',
            term,
            '. If it was fitted by group, pass the rows of one group, or its groups as by.'
        ))
    ELSE true
END;

-- The group as a struct with one field, named as the user wrote `by`.
CREATE OR REPLACE MACRO _logit_named_group(grp, source) AS
cast_to_type(
    row(grp), (SELECT named FROM (SELECT #1 FROM (SELECT unnest(arguments) FROM query_table(source))) AS named)
);

-- The values of some fields of a JSON object, as text that is the same for equal values.
CREATE OR REPLACE MACRO _logit_json_key(object, names) AS
list_transform(names, lambda name: CASE
    WHEN json_type(object, '/' || name) = 'VARCHAR' AND NOT regexp_matches(object ->> ('/' || name), ':|^\d{4}-\d\d-')
        THEN object ->> ('/' || name)
    ELSE regexp_replace(_logit_value_key(object ->> ('/' || name)), '\.0$', '')
END);

-- Each group's terms of the model. A model table that has the group columns gives each group its own rows.
CREATE OR REPLACE MACRO _logit_group_terms(caller, source, listed, coefficients) AS TABLE
    WITH groups AS (
        SELECT grp, to_json(named) AS key
        FROM
            (
                SELECT grp, unnest(_logit_named_group(grp, source), recursive := true) FROM query_table(listed)
            ) AS named
    ),

    keyed AS MATERIALIZED (
        SELECT *, list_filter(own, lambda name: name <> 'grp' AND list_contains(json_keys(whole), name)) AS names
        FROM query_table(coefficients), (SELECT json_keys(key) AS own FROM groups LIMIT 1)
    )

    SELECT g.grp, c.term, c.feature, c.level, c.estimate
    FROM (SELECT *, _logit_json_key(key, names) AS known_by FROM groups, (SELECT DISTINCT names FROM keyed)) AS g
    INNER JOIN (SELECT *, _logit_json_key(whole, names) AS known_by FROM keyed) AS c
        ON g.names = c.names AND g.known_by IS NOT DISTINCT FROM c.known_by
    QUALIFY _logit_once(caller, c.term, count(*) OVER (PARTITION BY g.grp, lower(c.feature), c.level));

-- The terms with their estimates from the model. A level that the model lacks, or else holds at 0, is the reference.
CREATE OR REPLACE MACRO _logit_matched_terms(source, terms, coefficients) AS TABLE
    WITH _logit_fitted_groups AS (SELECT grp FROM query_table(terms) WHERE slot = 1),

    given AS (SELECT * FROM _logit_group_terms('logit_wald_test', source, '_logit_fitted_groups', coefficients)),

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
        LEFT JOIN (SELECT *, unnest([true, false]) AS textual FROM given) AS c
            ON
                t.grp IS NOT DISTINCT FROM c.grp
                AND lower(coalesce(t.feature, t.term)) = lower(c.feature)
                AND t.textual = c.textual
                AND _logit_level_key(t.level, t.textual) IS NOT DISTINCT FROM _logit_level_key(c.level, c.textual)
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

-- The points of a score test. The model is all in the offset, so every coefficient is 0.
CREATE OR REPLACE MACRO _logit_points_at_score(extents, terms, candidates) AS TABLE
    SELECT *, list_resize([0e0], size, 0) AS beta, 'full' AS stage FROM _logit_models(extents, terms, [candidates]);

CREATE OR REPLACE MACRO _logit_score_moments(source, features, candidates, numeric, categorical, power) AS TABLE
    WITH _logit_shifted AS NOT MATERIALIZED (SELECT * FROM _logit_with_shifts(source)),

    _logit_observations AS NOT MATERIALIZED (
        SELECT * FROM _logit_design('logit_score_test', '_logit_shifted', numeric, categorical, candidates)
    ),

    _logit_spans AS MATERIALIZED (
        SELECT * FROM _logit_extents('logit_score_test', '_logit_observations', numeric, candidates)
    ),

    _logit_found AS (SELECT * FROM _logit_levels('_logit_observations', categorical)),

    _logit_model_terms AS (
        SELECT * FROM _logit_terms(
            'logit_score_test', '_logit_spans', '_logit_found', features || candidates, numeric, categorical, NULL
        )
    ),

    _logit_points AS MATERIALIZED (
        SELECT * FROM _logit_points_at_score('_logit_spans', '_logit_model_terms', candidates)
    ),

    _logit_at_score AS (
        SELECT * FROM
            _logit_moments('logit_score_test', '_logit_observations', NULL, '_logit_points', numeric, categorical)
    )

    SELECT * FROM _logit_with_meats(
        'logit_score_test', '_logit_observations', '_logit_at_score', numeric, categorical, power, false
    );

-- The points of a Wald test: the model's estimates as `beta`, their `departure` from the null values, and the slots
-- under test.
CREATE OR REPLACE MACRO _logit_points_at_model(
    source, extents, terms, model, features, reference, tested, null_values
) AS TABLE
    WITH _logit_given AS MATERIALIZED (
        SELECT * FROM _logit_coefficients('logit_wald_test', model, features, reference)
    ),

    _logit_matched AS MATERIALIZED (SELECT * FROM _logit_matched_terms(source, terms, '_logit_given')),

    vectors AS (
        SELECT
            grp,
            list(coalesce(estimate, 0) ORDER BY slot ASC) AS raw,
            list(coalesce(estimate, 0) - coalesce(_logit_lookup(null_values, term)::DOUBLE, 0) ORDER BY slot ASC)
                AS departure,
            list(slot) FILTER (estimate IS NOT NULL AND NOT is_reference) AS estimated,
            list(slot) FILTER (_logit_place_of(tested, feature) IS NOT NULL) AS tested_slots
        FROM _logit_matched,
            (SELECT list(DISTINCT term) AS known FROM _logit_matched WHERE _logit_place_of(tested, feature) IS NOT NULL)
        GROUP BY grp
        HAVING
            _logit_check_among(
                'logit_wald_test', 'null_values', map_keys(_logit_as_map(null_values)), max(known), 'terms under test'
            ) IS NULL
    )

    SELECT
        p.* REPLACE (list_filter(p.wanted, lambda k: list_contains(v.estimated, k)) AS wanted),
        _logit_recentred(v.raw, coalesce(p.centres, [])) AS beta,
        v.departure,
        v.tested_slots,
        'full' AS stage
    FROM _logit_models(extents, '_logit_matched', [[]::VARCHAR[]]) AS p
    INNER JOIN vectors AS v ON p.grp IS NOT DISTINCT FROM v.grp;

CREATE OR REPLACE MACRO _logit_wald_moments(
    source, model, features, numeric, categorical, reference, tested, null_values, power
) AS TABLE
    WITH _logit_observations AS NOT MATERIALIZED (
        SELECT * FROM _logit_design('logit_wald_test', source, numeric, categorical, clustered := true)
    ),

    _logit_spans AS MATERIALIZED (SELECT * FROM _logit_extents('logit_wald_test', '_logit_observations', numeric)),

    _logit_found AS (SELECT * FROM _logit_levels('_logit_observations', categorical)),

    _logit_model_terms AS MATERIALIZED (
        SELECT * FROM
            _logit_terms('logit_wald_test', '_logit_spans', '_logit_found', features, numeric, categorical, NULL)
    ),

    _logit_at_model AS (
        SELECT * FROM _logit_points_at_model(
            source, '_logit_spans', '_logit_model_terms', model, features, reference, tested, null_values
        )
    ),

    _logit_points AS MATERIALIZED (SELECT * FROM _logit_few('_logit_at_model')),

    _logit_at_estimates AS (
        SELECT * FROM
            _logit_moments('logit_wald_test', '_logit_observations', NULL, '_logit_points', numeric, categorical)
    )

    SELECT * FROM _logit_with_meats(
        'logit_wald_test', '_logit_observations', '_logit_at_estimates', numeric, categorical, power, true
    );
