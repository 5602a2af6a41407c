-- Loaded by register() alone. These hand a sort to NumPy where that is exact and fits in memory.
-- _logit_pair_sums and _logit_separation replace the pure-SQL macros of those names.

-- One row, from which a helper picks how to rank. Scores and weights are read only where their type calls for it.
CREATE OR REPLACE MACRO _logit_kernel_probe(caller, tbl, label_arg, score_arg, by_arg, weight_arg) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_scored(caller, tbl, label_arg, score_arg, by_arg, weight_arg)
    )

    SELECT repeats, fits AND n_groups <= 3000 AS fits
    FROM _logit_route('_logit_rows'), (
        SELECT
            _logit_fits_memory(count(*)) AND _logit_fits_double(first(score), max(abs(number)))
            AND (_logit_unweighted(first(arguments)) OR typeof(first(weight)) = 'DOUBLE' OR sum(weight) < 1e8) AS fits
        FROM _logit_rows
    );

-- Columns for NumPy: `side` is 1 for an event, 0 for a non-event and -1 for a row that is left out.
CREATE OR REPLACE MACRO _logit_kernel_columns(caller, tbl, label_arg, score_arg, second_arg, weight_arg) AS TABLE
    SELECT
        CASE WHEN score IS NULL THEN -1 ELSE event::TINYINT END AS side,
        coalesce(number, 0) AS score,
        coalesce(second::DOUBLE, 0) AS second,
        coalesce(weight, 0)::DOUBLE AS weight
    FROM _logit_paired(caller, tbl, label_arg, score_arg, 'score_b', second_arg, NULL, weight_arg);

-- Rows of grp, n_excluded and a struct of `sums`, with the sums unpacked and the totals in the weights' type.
CREATE OR REPLACE MACRO _logit_unpacked(source, packed) AS TABLE
    SELECT
        * REPLACE (
            cast_to_type(events, (SELECT weight FROM query_table(source))) AS events,
            cast_to_type(non_events, (SELECT weight FROM query_table(source))) AS non_events
        )
    FROM (SELECT grp, n_excluded, unnest(sums) FROM query_table(packed));

-- As _logit_rank_sums, from each group's sums as a kernel or another engine gives them.
CREATE OR REPLACE MACRO _logit_finished_ranks(caller, source, sums) AS TABLE
    WITH _logit_parts AS (
        SELECT
            * EXCLUDE (not_concordant) REPLACE (cast_to_type(tied, _logit_times(events, events)) AS tied),
            events AS seen,
            2 * cast_to_type(not_concordant, _logit_times(events, events))
            + _logit_unweighted((SELECT arguments FROM query_table(source)))::INTEGER
            * _logit_times(events, events) AS outranked
        FROM query_table(sums)
    )

    SELECT * FROM _logit_summed_ranks(caller, source, '_logit_parts');

-- Stands in for _logit_rank_sums. By the route that `held` names, the sums are given in it, or come from the kernel on
-- lists of the rows or of their blocks.
CREATE OR REPLACE MACRO _logit_rank_sums_by_kernel(held, caller, source, detail := false, one_pass := false) AS TABLE
    WITH _logit_kernel_given AS (SELECT NULL AS grp, unnest(held)),

    _logit_kernel_rows AS (
        SELECT
            grp,
            count(*) - count(score) AS n_excluded,
            _logit_rank_kernel(
                list(number) FILTER (event AND score IS NOT NULL),
                list(number) FILTER (NOT event AND score IS NOT NULL),
                CASE
                    WHEN
                        NOT _logit_unweighted(first(arguments))
                        THEN list(weight::DOUBLE) FILTER (event AND score IS NOT NULL)
                END,
                CASE
                    WHEN
                        NOT _logit_unweighted(first(arguments))
                        THEN list(weight::DOUBLE) FILTER (NOT event AND score IS NOT NULL)
                END,
                detail
            ) AS sums
        FROM query_table(source)
        GROUP BY grp
    ),

    _logit_kernel_blocks AS (
        SELECT
            grp,
            sum(n_excluded) AS n_excluded,
            _logit_rank_kernel(
                list(score::DOUBLE) FILTER (events > 0),
                list(score::DOUBLE) FILTER (non_events > 0),
                list(events::DOUBLE) FILTER (events > 0),
                list(non_events::DOUBLE) FILTER (non_events > 0),
                detail
            ) AS sums
        FROM _logit_blocks(source)
        GROUP BY grp
    ),

    _logit_typed AS (SELECT * FROM _logit_unpacked(source, '_logit_kernel_' || (held).route))

    SELECT * FROM _logit_finished_ranks(caller, source, '_logit_typed');

CREATE OR REPLACE MACRO _logit_pair_sums_by_kernel(held, source) AS TABLE
    WITH _logit_kernel_given AS (SELECT NULL AS grp, unnest(held))

    SELECT * FROM _logit_unpacked(source, '_logit_kernel_given');

CREATE OR REPLACE MACRO _logit_pair_sums(source) AS TABLE
    WITH room AS MATERIALIZED (
        SELECT
            coalesce(
                _logit_fits_memory(1.5 * count(*)) AND count(*) > 500 * (approx_count_distinct(grp) + 1)
                AND _logit_fits_double(first(score), max(abs(number)))
                AND _logit_fits_double(first(extra), max(abs(extra::DOUBLE))),
                false
            ) AS enough
        FROM query_table(source)
    ),

    _logit_too_large AS (SELECT s.* FROM query_table(source) AS s, room WHERE NOT room.enough)

    SELECT * FROM _logit_placed_pair_sums('_logit_too_large')
    UNION ALL BY NAME
    SELECT
        grp,
        _logit_weight_if(event AND score IS NOT NULL, weight, arguments) AS events,
        _logit_weight_if(NOT event AND score IS NOT NULL, weight, arguments) AS non_events,
        count(*) - count(score) AS n_excluded,
        unnest(_logit_pair_kernel(
            list(score::DOUBLE),
            list(extra::DOUBLE),
            list(CASE WHEN score IS NULL THEN 0 ELSE (2 * event::DOUBLE - 1) * weight END)
        ))
    FROM query_table(source), room
    WHERE room.enough
    GROUP BY grp;

CREATE OR REPLACE MACRO _logit_separation(scores, amounts, detail) AS
CASE
    WHEN _logit_fits_double(scores[1], greatest(list_max(scores)::DOUBLE, -list_min(scores)::DOUBLE))
        THEN invoke(
            lambda s: {
                'gini': _logit_somers_d(
                    s.events * s.non_events - s.not_concordant, s.not_concordant - s.tied, s.events * s.non_events
                ),
                'ks': _logit_ratio(s.widest_gap, s.events * s.non_events)
            },
            _logit_aggregate_kernel(scores::DOUBLE[], amounts, detail)
        )
    ELSE _logit_walked(scores, amounts)
END;
