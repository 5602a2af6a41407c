-- Aggregates, for any GROUP BY, ROLLUP or HAVING. Rows that the table macros leave out are left out here too.
-- Arguments are bound outside every lambda, so that no column of the user's is captured by a lambda's parameter.

CREATE OR REPLACE MACRO _logit_weight(caller, weight) AS
nullif(_logit_non_negative(caller, 'weight', _logit_numeric(caller, 'weight', weight)::DOUBLE), 0);

CREATE OR REPLACE MACRO _logit_usable(caller, score) AS
nullif(_logit_numeric(caller, 'score', score)::DOUBLE, 'NaN'::DOUBLE);

CREATE OR REPLACE MACRO _logit_sum_of_logs(caller, label, score, weight) AS
sum(_logit_weight(caller, weight) * invoke(
    lambda _logit_y, _logit_p: _logit_log_chance(_logit_y, _logit_probability(caller, 'score', _logit_p)),
    _logit_event(caller, label),
    _logit_usable(caller, score)
));

-- The weight of the usable rows for which `counted` is true.
CREATE OR REPLACE MACRO _logit_weight_where(caller, counted, score, weight) AS
sum(CASE WHEN _logit_usable(caller, score) IS NOT NULL THEN _logit_weight(caller, weight) * counted::DOUBLE END);

CREATE OR REPLACE MACRO _logit_weight_of_rows(caller, label, score, weight) AS
_logit_weight_where(caller, nullif(label IS NOT NULL, false), score, weight);

--- Aggregate: the log-likelihood of predicted probabilities.
---
--- Returns: a number up to 0, or NULL without rows.
--- Example:
---   SELECT logit_log_likelihood(y, p) FROM (VALUES (1, 0.5), (0, 0.25)) t(y, p);
---   => -0.9808293
CREATE OR REPLACE MACRO logit_log_likelihood(label, score, weight := 1) AS
_logit_sum_of_logs('logit_log_likelihood', label, score, weight);

--- Aggregate: the mean negative log-likelihood.
---
--- Returns: a number from 0 to infinity, or NULL without rows.
--- Example:
---   SELECT logit_log_loss(y, p) FROM (VALUES (0, 0.1), (0, 0.2), (0, 0.3)) t(y, p);
---   => 0.2283930
CREATE OR REPLACE MACRO logit_log_loss(label, score, weight := 1) AS
_logit_log_loss(
    _logit_sum_of_logs('logit_log_loss', label, score, weight),
    _logit_weight_of_rows('logit_log_loss', label, score, weight)
);

--- Aggregate: the Brier score, the mean squared error of the probabilities.
---
--- Returns: a number in [0, 1], or NULL without rows.
--- Example:
---   SELECT logit_brier(y, p) FROM (VALUES (0, 0.1), (0, 0.2), (0, 0.3)) t(y, p);
---   => 0.0466667
CREATE OR REPLACE MACRO logit_brier(label, score, weight := 1) AS
_logit_ratio(
    sum(_logit_weight('logit_brier', weight) * _logit_squared_error(
        _logit_event('logit_brier', label),
        _logit_probability('logit_brier', 'score', _logit_usable('logit_brier', score))
    )),
    _logit_weight_of_rows('logit_brier', label, score, weight)
);

--- Aggregate: McFadden's pseudo R-squared, against the intercept-only model.
---
--- Returns: a number up to 1, or NULL with one class.
--- Example:
---   SELECT logit_mcfadden_r2(y, p) FROM (VALUES (1, 0.5), (0, 0.25)) t(y, p);
---   => 0.2924813
CREATE OR REPLACE MACRO logit_mcfadden_r2(label, score, weight := 1) AS
invoke(
    lambda _logit_logs, _logit_yes, _logit_no: _logit_mcfadden(
        _logit_logs, _logit_null_log_likelihood(_logit_yes, _logit_no)
    ),
    _logit_sum_of_logs('logit_mcfadden_r2', label, score, weight),
    _logit_weight_where('logit_mcfadden_r2', _logit_event('logit_mcfadden_r2', label), score, weight),
    _logit_weight_where('logit_mcfadden_r2', NOT _logit_event('logit_mcfadden_r2', label), score, weight)
);

-- A walk down a group's rows steps `across` for one class and `up` for the other, in shares of the class. `area` lies
-- under the walk, and `peak` is the most that `up` leads by. This joins two stretches of it.
CREATE OR REPLACE MACRO _logit_join_walks(a, b) AS {
    'across': a.across + b.across,
    'up': a.up + b.up,
    'area': a.area + b.area + a.up * b.across,
    'peak': greatest(a.peak, a.up - a.across + b.peak)
};

-- The whole walk, from a sorted list of amounts: positive across, negative up, and NULL nowhere.
-- list_reduce takes one step at a time but works on many lists at once, so a long list is first reduced in pieces.
CREATE OR REPLACE MACRO _logit_walk(sorted) AS
invoke(
    lambda amounts: list_reduce(
        list_transform(
            list_transform(range(0, len(amounts), 1 + sqrt(len(amounts))::BIGINT), lambda start: list_transform(
                range(1, 2 + sqrt(len(amounts))::BIGINT), lambda i: amounts[start + i]
            )),
            lambda piece: list_reduce(
                list_transform(piece, lambda x: {
                    'across': greatest(x, 0), 'up': greatest(-x, 0), 'area': 0e0, 'peak': greatest(-x, 0)
                }),
                lambda a, b: _logit_join_walks(a, b)
            )
        ),
        lambda a, b: _logit_join_walks(a, b)
    ),
    sorted
);

-- Each amount as a share of its own side's total, from the highest score down. Among ties, positive amounts go first.
CREATE OR REPLACE MACRO _logit_shares(scores, amounts, side) AS
invoke(
    lambda sorted, positive, negative: list_transform(
        sorted, lambda step: step[2] / nullif(CASE WHEN step[2] > 0 THEN positive ELSE negative END, 0)
    ),
    list_sort(list_zip(scores, list_transform(coalesce(amounts, [0e0]), lambda x: side * x)), 'DESC'),
    list_sum(list_transform(amounts, lambda x: greatest(side * x, 0))),
    list_sum(list_transform(amounts, lambda x: greatest(-side * x, 0)))
);

-- Gini and KS of one group, from its scores and amounts: the weights, negative for a non-event. With events stepping
-- up the area is the concordant share of the pairs, and with the classes swapped, the discordant share.
CREATE OR REPLACE MACRO _logit_walked(scores, amounts) AS
invoke(
    lambda events_up, events_across: CASE WHEN events_up.up > 0 AND events_up.across > 0 THEN {
        'gini': _logit_clamp(events_up.area - events_across.area, -1, 1),
        'ks': least(greatest(events_up.peak, events_across.peak), 1)
    } END,
    _logit_walk(_logit_shares(scores, amounts, -1)),
    _logit_walk(_logit_shares(scores, amounts, 1))
);

-- register() replaces this one macro, to hand the lists to NumPy, which finds KS only if `detail` asks.
CREATE OR REPLACE MACRO _logit_separation(scores, amounts, detail) AS
_logit_walked(scores, amounts);

CREATE OR REPLACE MACRO _logit_group_separation(caller, label, score, weight) AS
_logit_separation(
    list(_logit_numeric(caller, 'score', score)),
    list(coalesce(
        CASE
            WHEN
                _logit_usable(caller, score) IS NOT NULL
                THEN (2 * _logit_event(caller, label)::DOUBLE - 1) * _logit_weight(caller, weight)
        END,
        0
    )),
    caller = 'logit_ks'
);

--- Aggregate: the area under the ROC curve. It holds a group in memory; the table macro of this name does not.
---
--- Returns: a number in [0, 1], or NULL with one class.
--- Example:
---   SELECT logit_auc(y, p) FROM (VALUES (1, 0.7), (0, 0.2), (1, 0.3), (0, 0.5)) t(y, p);
---   => 0.75
CREATE OR REPLACE MACRO logit_auc(label, score, weight := 1) AS
(1 + _logit_group_separation('logit_auc', label, score, weight).gini) / 2;

--- Aggregate: the Gini coefficient, 2 x AUC - 1. It holds a group in memory.
---
--- Returns: a number in [-1, 1], or NULL with one class.
--- Example:
---   SELECT logit_gini(y, p) FROM (VALUES (1, 0.7), (0, 0.2), (1, 0.3), (0, 0.5)) t(y, p);
---   => 0.5
CREATE OR REPLACE MACRO logit_gini(label, score, weight := 1) AS
_logit_group_separation('logit_gini', label, score, weight).gini;

--- Aggregate: the two-sided Kolmogorov-Smirnov statistic. It holds a group in memory; the table macro does not.
---
--- Returns: a number in [0, 1], or NULL with one class.
--- Example:
---   SELECT logit_ks(y, p) FROM (VALUES (1, 0.7), (0, 0.2), (1, 0.3), (0, 0.5)) t(y, p);
---   => 0.5
CREATE OR REPLACE MACRO logit_ks(label, score, weight := 1) AS
_logit_group_separation('logit_ks', label, score, weight).ks;
