-- Loaded by register() alone. These hand the sums of a fit to NumPy.
-- `held` has the `ticket` of its rows there, and a `zero` of the weights' type.

-- Columns for NumPy: side (1 for an event, -1 for a non-event, NULL for a row left out), weight, shift, x1, x2, ...
-- There are no rows if the table would not fit in memory.
CREATE OR REPLACE MACRO _logit_design_columns(caller, tbl, label_arg, score_arg, features, weight_arg) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_with_features(
            caller,
            _logit_check_model(caller, tbl, features, NULL, NULL),
            label_arg,
            score_arg,
            features,
            NULL,
            weight_arg
        )
    ),

    _logit_shifted AS NOT MATERIALIZED (SELECT * FROM _logit_with_shifts('_logit_rows')),

    _logit_observations AS NOT MATERIALIZED (
        SELECT * FROM
            _logit_design(
                caller, if(caller = 'logit_score_test', '_logit_shifted', '_logit_rows'), features, NULL::VARCHAR[]
            )
        WHERE (SELECT * FROM _logit_room_for_columns(tbl, len(features)))
    )

    SELECT * FROM query(concat(
        'SELECT CASE WHEN usable THEN if(event, 1, -1)::TINYINT END AS side, weight, shift',
        _logit_each(features, ', x{0}'),
        ' FROM _logit_observations'
    ));

CREATE OR REPLACE MACRO _logit_extents_by_kernel(held, design, numeric) AS TABLE
    SELECT
        NULL AS grp,
        unnest([true, false]) AS usable,
        cast_to_type(e.events, (held).zero) AS events,
        cast_to_type(e.non_events, (held).zero) AS non_events,
        unnest([e.n_rows, e.n_excluded]) AS n_rows,
        e.event_rows,
        0e0 AS checksum,
        false AS shifted,
        e.lows,
        e.highs,
        e.centres
    FROM (SELECT _logit_extents_kernel((held).ticket, numeric::VARCHAR[]) AS e);

CREATE OR REPLACE MACRO _logit_moments_by_kernel(held, design, sample, points, terms, numeric, categorical) AS TABLE
    SELECT id, m.information, m.log_likelihood, (m.n_rows::HUGEINT, m.event_rows::HUGEINT, 0e0) AS seen
    FROM (SELECT id, _logit_moments_kernel((held).ticket, stage, beta) AS m FROM query_table(points));
