-- Checks of the options. Each passes the table's name through, so that a bad option fails while the call is planned.

-- Passes the table's name through if `names` is a list of 1 to `most` different names.
CREATE OR REPLACE MACRO _logit_check_names(caller, tbl, argument, names, most) AS
CASE
    WHEN typeof(names) <> 'VARCHAR[]' OR len(names::VARCHAR[]) = 0
        THEN _logit_fail(caller, argument || ' must be a list of column names, such as [''age'', ''income''].')
    WHEN len(names::VARCHAR[]) > most
        THEN
            _logit_fail(
                caller,
                concat(
                    argument,
                    ' must have at most ',
                    most,
                    ' names, but found ',
                    len(names::VARCHAR[]),
                    '. Pass fewer at a time.'
                )
            )
    WHEN list_unique(list_transform(names::VARCHAR[], lambda _logit_name: lower(_logit_name))) < len(names::VARCHAR[])
        THEN _logit_fail(caller, concat(argument, ' must name each column once, but found ', names::VARCHAR, '.'))
    ELSE tbl
END;

-- NULL if every one of `names` is among `known`; otherwise an error.
CREATE OR REPLACE MACRO _logit_check_among(caller, argument, names, known, known_as) AS
error(
    caller || ': ' || argument || ' must name only ' || known_as || ', but found '''
    || list_filter(names::VARCHAR[], lambda _logit_name: _logit_place_of(known::VARCHAR[], _logit_name) IS NULL)[1]
    || '''. Check the spelling, or add it there.'
);

CREATE OR REPLACE MACRO _logit_most_terms() AS
250;

CREATE OR REPLACE MACRO _logit_check_model(caller, tbl, features, categorical, reference) AS
coalesce(
    _logit_check_names(caller, NULL, 'features', features, _logit_most_terms() - 1),
    CASE
        WHEN _logit_place_of(features::VARCHAR[], 'intercept') IS NOT NULL
            THEN _logit_fail(caller, 'features must not include intercept, which every model has. Drop or rename it.')
    END,
    _logit_check_among(caller, 'categorical', categorical, features, 'features'),
    _logit_check_among(caller, 'reference', map_keys(_logit_as_map(reference)), categorical, 'categorical features'),
    tbl
);

CREATE OR REPLACE MACRO _logit_check_restrict(caller, tbl, features, categorical, reference, restrict) AS
coalesce(
    _logit_check_model(caller, NULL, features, categorical, reference),
    _logit_check_among(caller, 'restrict', restrict, features, 'features'),
    CASE WHEN restrict IS NULL THEN tbl ELSE _logit_check_names(caller, tbl, 'restrict', restrict, 250) END
);

CREATE OR REPLACE MACRO _logit_check_candidates(tbl, features, candidates, categorical, reference) AS
_logit_check_model(
    'logit_score_test',
    _logit_check_names('logit_score_test', tbl, 'candidates', candidates, 249),
    features || candidates,
    categorical,
    reference
);

CREATE OR REPLACE MACRO _logit_check_level(caller, tbl, level) AS
_logit_require(caller, tbl, level > 0 AND level < 1, 'level must be between 0 and 1, such as 0.95', level);

CREATE OR REPLACE MACRO _logit_check_weights(caller, tbl, weight_type) AS
_logit_require(
    caller,
    tbl,
    weight_type IS NULL OR lower(weight_type) IN ('frequency', 'sampling'),
    'weight_type must be ''frequency'' or ''sampling''',
    weight_type
);

CREATE OR REPLACE MACRO _logit_check_method(tbl, method) AS
_logit_require(
    'logit_auc_interval', tbl, lower(method) IN ('logit', 'wald'), 'method must be ''logit'' or ''wald''', method
);

CREATE OR REPLACE MACRO _logit_check_output(tbl, output, unseen) AS
_logit_require(
    'logit_predictions',
    _logit_require('logit_predictions', tbl, length(output) > 0, 'output must be a name for the new column', output),
    lower(unseen) IN ('error', 'null', 'reference'),
    'unseen must be ''error'', ''null'' or ''reference''',
    unseen
);

CREATE OR REPLACE MACRO _logit_check_binwidth(caller, tbl, binwidth) AS
_logit_require(
    caller,
    tbl,
    binwidth >= 0 AND isfinite(binwidth::DOUBLE),
    'binwidth must be 0, for none, or a positive number',
    binwidth
);

CREATE OR REPLACE MACRO _logit_check_bins(caller, tbl, bins, smoothing := 0) AS
_logit_require(
    caller,
    _logit_require(caller, tbl, _logit_is_count(bins, 1), 'bins must be a whole number from 1 to 1000000', bins),
    smoothing >= 0 AND isfinite(smoothing::DOUBLE),
    'smoothing must be 0 or more',
    smoothing
);

CREATE OR REPLACE MACRO _logit_check_screen(tbl, features, bins, smoothing) AS
_logit_check_names('logit_screen', _logit_check_bins('logit_screen', tbl, bins, smoothing), 'features', features, 2000);

CREATE OR REPLACE MACRO _logit_check_points(tbl, points) AS
_logit_require(
    'logit_roc',
    tbl,
    points IS NULL OR _logit_is_count(points, 2),
    'points must be a whole number from 2 to 1000000',
    points
);

CREATE OR REPLACE MACRO _logit_check_df(tbl, df) AS
_logit_require('logit_lr_test', tbl, _logit_is_count(df, 1), 'df must be a whole number, at least 1', df);

CREATE OR REPLACE MACRO _logit_check_likelihood(tbl, parameters, clip) AS
_logit_require(
    'logit_likelihood',
    _logit_require('logit_likelihood', tbl, clip >= 0 AND clip < 0.5, 'clip must be at least 0 and below 0.5', clip),
    parameters IS NULL OR _logit_is_count(parameters, 1),
    'parameters must be a whole number, at least 1 for the intercept',
    parameters
);

CREATE OR REPLACE MACRO _logit_check_rate(argument, rate) AS
_logit_require(
    'logit_best_threshold', NULL, rate IS NULL OR rate BETWEEN 0 AND 1, argument || ' must be from 0 to 1', rate
);

CREATE OR REPLACE MACRO _logit_check_criterion(
    tbl, criterion, min_precision, min_sensitivity, max_flagged_rate, max_fpr
) AS
coalesce(
    _logit_require(
        'logit_best_threshold', NULL, lower(criterion) IN ('youden', 'f1', 'accuracy', 'mcc', 'cost', 'sensitivity'),
        'criterion must be ''youden'', ''f1'', ''accuracy'', ''mcc'', ''cost'' or ''sensitivity''', criterion
    ),
    _logit_check_rate('min_precision', min_precision),
    _logit_check_rate('min_sensitivity', min_sensitivity),
    _logit_check_rate('max_flagged_rate', max_flagged_rate),
    _logit_check_rate('max_fpr', max_fpr),
    tbl
);

CREATE OR REPLACE MACRO _logit_checked_edges(caller, given) AS
invoke(
    lambda edges: CASE
        WHEN edges <> list_sort(list_distinct(edges), 'ASC') OR list_contains(edges::VARCHAR[], 'nan')
            THEN _logit_fail(caller, format(
                'edges must rise strictly, with no NULL or NaN, but found {}. Sort them and drop repeats.',
                edges::VARCHAR
            ))
        ELSE edges
    END,
    given
);

CREATE OR REPLACE MACRO _logit_baseline(given) AS
_logit_require(
    'logit_auc_interval',
    given::DOUBLE,
    given IS NULL OR given BETWEEN 0 AND 1,
    'baseline must be an AUC from 0 to 1',
    given
);

CREATE OR REPLACE MACRO _logit_cost(argument, cost, caller := 'logit_best_threshold') AS
coalesce(
    _logit_non_negative(caller, argument, _logit_double(caller, argument, cost)),
    _logit_fail(caller, argument || ' must be a number, but found NULL. Fill it in, as in coalesce(amount, 0).')
);

CREATE OR REPLACE MACRO _logit_check_drift(tbl, features, bins, smoothing) AS
_logit_check_names('logit_drift', _logit_check_bins('logit_drift', tbl, bins, smoothing), 'features', features, 2000);

-- A number or a list of them, as a list.
CREATE OR REPLACE MACRO _logit_numbers(given) AS
TRY_CAST(regexp_replace(given::VARCHAR, '^[^[].*', '[\0]') AS DOUBLE[]);

CREATE OR REPLACE MACRO _logit_top_sizes(k, share) AS
{ 'k': _logit_numbers(k), 'share': _logit_numbers(share) };

CREATE OR REPLACE MACRO _logit_check_sizes(tbl, k, share) AS
_logit_require(
    'logit_top',
    tbl,
    invoke(
        lambda sizes: len(sizes) BETWEEN 1 AND 1000 AND list_count(sizes) = len(sizes) AND list_min(sizes) > 0
        AND list_max(sizes) <= if(k IS NULL, 1, 1e308),
        _logit_numbers(coalesce(k::VARCHAR, share::VARCHAR))
    ),
    if(k IS NULL, 'share must be over 0 and at most 1', 'k must be over 0') || ', or a list of up to 1000 such',
    coalesce(k::VARCHAR, share::VARCHAR)
);

CREATE OR REPLACE MACRO _logit_check_range(tbl, min_fpr, max_fpr) AS
_logit_require(
    'logit_partial_auc',
    tbl,
    min_fpr >= 0 AND min_fpr < max_fpr AND max_fpr <= 1,
    'min_fpr must be under max_fpr, and both from 0 to 1',
    concat(min_fpr, ' and ', max_fpr)
);

CREATE OR REPLACE MACRO _logit_check_grades(caller, tbl, grades, needed) AS
_logit_require(
    caller,
    tbl,
    coalesce(
        invoke(
            lambda listed: len(listed) BETWEEN 1 AND 1000 AND list_unique(listed) = len(listed),
            TRY_CAST(grades AS VARCHAR[])
        ),
        grades IS NULL AND NOT needed
    ),
    'grades must be a list of up to 1000 different grades, such as [''A'', ''B'']',
    grades
);

-- A grade's place in the list. One of any type but text is matched by its value.
CREATE OR REPLACE MACRO _logit_grade_place(grades, grade) AS
CASE
    WHEN grades IS NULL OR grade IS NULL THEN NULL
    WHEN _logit_is_text(grade) THEN list_position(grades::VARCHAR[], grade::VARCHAR)
    ELSE list_position(
        list_transform(grades::VARCHAR[], lambda _logit_one: _logit_value_key(_logit_one)),
        _logit_value_key(grade::VARCHAR)
    )
END;
