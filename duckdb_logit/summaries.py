"""The summaries: small tables, and all that passes between a backend and a finish macro.

Each also has `grp`, the group, which is an untyped NULL without `by`. A count is a sum of weights, in their own type.
Rows that are left out are counted in `n_excluded`, unweighted. A summary of one row a group has its row on empty
input too, where there is no `by`.
"""

from collections.abc import Mapping

#: Each column's SQL type, or a name in braces for one that depends on the call: `count` is BIGINT or DOUBLE, `product`
#: is HUGEINT or DOUBLE, and the others are the types of those arguments.
type Summary = Mapping[str, str]


def _of_each_class(*names: str) -> list[str]:
    return [f"{side}_{name}" for name in names for side in ("event", "non_event")]


#: Each class's sum of squared weights. Only sampling needs them.
_SQUARES = dict.fromkeys(_of_each_class("squares"), "DOUBLE")
_CLASSES = {"events": "{count}", "non_events": "{count}", "n_excluded": "BIGINT"}

#: One row a group, over its pairs of an event and a non-event. A tied pair is `not_concordant` too.
RANK_SUMS = _CLASSES | {"tied": "{product}", "not_concordant": "{product}"}

#: The same in detail. `precision_sum` adds up the precision at each event's score. `widest_gap` is KS times the pairs.
#: The squares are, over each class, of the other's weight on the wrong side of a row, with ties counting half.
DETAILED_RANK_SUMS = RANK_SUMS | dict.fromkeys(
    ["precision_sum", "widest_gap", "event_squares", "non_event_squares"], "DOUBLE"
)

#: One row a group: the pairs that each of two scores gets wrong, with ties counting half, and over each class the
#: squared gap between a row's two placements. Under sampling, also each class's rows, and the sums of its squared
#: weights times the powers of that gap, whose weighted sum is `wrong_b - wrong_a`.
PAIR_SUMS = _CLASSES | dict.fromkeys(
    ["wrong_a", "wrong_b", *_of_each_class("squares", "rows", "gap0", "gap1", "gap2")], "DOUBLE"
)

#: One row a group: weighted sums over its rows, which are NULL without any. `n_impossible` counts the rows whose
#: outcome had a probability of 0. `outside` holds a score that is no probability, and the sums are then meaningless.
LIKELIHOOD_SUMS = (
    _CLASSES
    | dict.fromkeys(["log_likelihood", "squared_error", "event_scores", "non_event_scores"], "DOUBLE")
    | {"n_impossible": "BIGINT", "outside": "{score}"}
)

#: One row a group: the log-likelihood that the full model has over the restricted one.
RATIO_SUMS = _CLASSES | {"gain": "DOUBLE", "n_impossible": "BIGINT"}

#: One row a group: the confusion matrix at its threshold. With whole weights, `fn` and `tn` may be left out.
FLAGGED_SUMS = _CLASSES | dict.fromkeys(["tp", "fp", "fn", "tn"], "{count}") | {"threshold": "{threshold}"}

#: One row a group: Spiegelhalter's sum of residuals, its variance, and that with each row's term times its score.
RESIDUAL_SUMS = {"residual": "DOUBLE", "variance": "DOUBLE", "leaning": "DOUBLE", "n_impossible": "BIGINT"}

#: One row for each group and grade. `expected` is the weighted sum of the scores.
GRADE_SUMS = {"grade": "{grade}"} | _CLASSES | {"expected": "DOUBLE"} | _SQUARES

#: One row for each group and stretch of scores, which runs from its `score` up to the next block's. A backend may merge
#: neighbours wherever that cannot change the answer that the blocks were asked for. The NULL score holds the missing
#: values and `n_excluded`. `code` is 0 for ordinary values, -1 for a category and 1, 2, ... for the special codes.
#: `fractional` is true in some ordinary block if an ordinary row's weight is not whole. If any row's is not, it is true
#: in a block whose `n_rows` exceed its `n_excluded`, and `n_rows` and `event_rows` add up to the group's own.
BLOCKS = (
    {"score": "{score}", "code": "INTEGER"}
    | _CLASSES
    | {"fractional": "BOOLEAN", "n_rows": "BIGINT", "event_rows": "BIGINT"}
)

#: Blocks of a value to bin. Under sampling every weight counts as fractional.
VALUE_BLOCKS = BLOCKS | _SQUARES

#: The same with the weighted sum of their scores.
SCORE_BLOCKS = VALUE_BLOCKS | {"expected": "DOUBLE"}

#: Blocks with what it would cost to get all their events wrong, and all their non-events.
COSTED_BLOCKS = BLOCKS | {"event_cost": "DOUBLE", "non_event_cost": "DOUBLE"}

#: Blocks with their events' value as their cost, which is NULL if none was given.
TOP_BLOCKS = VALUE_BLOCKS | {"event_cost": "DOUBLE"}

#: One row a group: the `area` under its ROC curve in a range, times its pairs.
PARTIAL_SUMS = _CLASSES | {"area": "DOUBLE"}

#: One row a group of a screen. Its features are numbered from one past `base`.
SCREENED_GROUPS = _CLASSES | {"base": "INTEGER"}

#: Blocks whose `grp` is a feature's number, and whose score is any DOUBLE with that feature's order and ties. A block
#: of text has its unweighted rows, and the number of values in it.
FEATURE_BLOCKS = VALUE_BLOCKS | {"score": "DOUBLE", "levels": "INTEGER"}

#: Sums in each group at a feature's `place` and a stored bin's `slot`, which may be spread over several rows. Slot 1 is
#: for values with no bin, and has the `level` of each that is not missing. The squares are read only under sampling.
SLOT_SUMS = (
    {"place": "BIGINT", "slot": "BIGINT", "level": "VARCHAR", "events": "{count}", "non_events": "{count}"}
    | dict.fromkeys(_of_each_class("rows"), "BIGINT")
    | {"event_squares": "DOUBLE", "fractional": "BOOLEAN"}
)

#: One row a group of a model: its usable rows, whether any has an offset, how many lack each optional feature, and the
#: range and mean of each numeric one. A backend may add columns, which come back to it in each point's model.
EXTENTS = (
    _CLASSES
    | {"n_rows": "BIGINT", "event_rows": "BIGINT", "shifted": "BOOLEAN", "gaps": "BIGINT[]"}
    | dict.fromkeys(["lows", "highs", "centres"], "DOUBLE[]")
)

#: One row for each group and level: its feature's `place` among the categorical ones, a `key` by which the backend
#: knows it, its text, whether the feature is text, and a key that sorts in its order.
LEVELS = {"place": "INTEGER", "key": "UBIGINT", "level": "VARCHAR", "textual": "BOOLEAN", "sort_key": "BLOB"}

#: One row for each point, by its model's id and with no `grp`. The matrix is held as `sql/0_matrix.sql` describes.
#: `meat` is that of the sandwich, with the number of its rows or clusters in the corner, or NULL if none is wanted.
MOMENTS = {"id": "INTEGER", "log_likelihood": "DOUBLE", "information": "DOUBLE[]", "meat": "DOUBLE[]"}

#: Where a search ended, with no `grp`. `status` is 'converged', 'separated' or 'stalled'. `free` lists the slots that
#: were not redundant, `beta` is for the features less their `centres`, and `step` is the last one taken. Beside their
#: models, these are the fits.
SOLUTIONS = (
    MOMENTS
    | {"status": "VARCHAR", "free": "BIGINT[]"}
    | dict.fromkeys(["centres", "beta", "step", "swept"], "DOUBLE[]")
)


#: One row for each model and free slot: the roots of its profile likelihood, and the chi-square of holding it at 0.
PROFILES = {"id": "INTEGER", "slot": "INTEGER"} | dict.fromkeys(["lower", "upper", "chi2"], "DOUBLE")


#: One row for each pre-bin of a feature, by its `place` in the list, with no `grp`. `code` is 0 for a run of `n_values`
#: numbers from `lowest` to `highest`, 1, 2, ... for a special code, -1 for a `level`, -2 for what is neither a number
#: nor a level, and NULL for the missing values. Over 1,000 levels are one row. Place 0 has the rows that were left out,
#: as `n_values`. Elsewhere that counts the different values, though of over 50,000 numbers that are no identifier it
#: need only tell one from several.
PREBINS = (
    {"place": "INTEGER", "code": "INTEGER", "level": "VARCHAR", "lowest": "DOUBLE", "highest": "DOUBLE"}
    | {"events": "{count}", "non_events": "{count}", "fractional": "BOOLEAN"}
    | dict.fromkeys(["n_values", *_of_each_class("rows")], "BIGINT")
)


def types(summary: Summary, whole: bool = True, **given: str) -> dict[str, str]:
    """The summary's SQL types, for whole or fractional weights and the given arguments' types."""
    count, product = ("BIGINT", "HUGEINT") if whole else ("DOUBLE", "DOUBLE")
    return {name: kind.format(count=count, product=product, **given) for name, kind in summary.items()}
