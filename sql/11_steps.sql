-- The sums over events from which every rank statistic follows.
--
-- A step is a set of tied events: grp, events, non_events (tied with them), tp, fp and flagged (tp + fp) down to and
-- including the step, and the group's all_events and all_non_events. Sums that a statistic leaves unread are pruned.

-- An exact product of two weights.
CREATE OR REPLACE MACRO _logit_times(a, b) AS
a * (b + 0::HUGEINT);

-- Sums over any share of a group's steps. They add up, or for widest_gap take the maximum, across shares.
CREATE OR REPLACE MACRO _logit_step_sums(steps, source) AS TABLE
    SELECT
        grp,
        _logit_sum(events) AS seen,
        sum(CASE WHEN non_events > 0 THEN _logit_times(events, non_events) END) AS tied,
        -- Twice the pairs that are not concordant. Without weights, counting events against all rows saves a
        -- running sum, and the events' pairs among themselves are taken off at the end.
        CASE
            WHEN _logit_unweighted((SELECT arguments FROM query_table(source)))
                THEN sum(_logit_times(events, 2 * flagged - events))
            ELSE 2 * sum(_logit_times(events, fp))
        END AS outranked,
        sum(events * _logit_ratio(tp, tp + fp)) AS precision_sum,
        max(greatest(
            tp::DOUBLE * all_non_events - fp::DOUBLE * all_events,
            (fp - non_events)::DOUBLE * all_events - (tp - events)::DOUBLE * all_non_events
        )) AS widest_gap,
        -- For DeLong's variance: over each class, the square of the other class's weight on the wrong side of a row.
        -- The non-events' sum is rearranged by parts, so that it too runs over the events.
        sum(events * (fp - non_events / 2e0) * (fp - non_events / 2e0)) AS event_squares,
        sum(events * (fp * (2e0 * (all_events - tp) + events) - non_events * (all_events - tp + 0.75e0 * events)))
            AS non_event_squares,
        min(tp - events) AS tp_before,
        min(fp) AS fp_before,
        min(flagged - events) AS flagged_before
    FROM query_table(steps)
    GROUP BY grp;

-- Best when scores repeat, and right for any input.
CREATE OR REPLACE MACRO _logit_tied_sums(blocks, source) AS TABLE
    WITH _logit_tied_steps AS (SELECT *, tp + fp AS flagged FROM _logit_ladder(blocks))

    SELECT * FROM _logit_step_sums('_logit_tied_steps', source);
