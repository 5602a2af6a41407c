"""Slow, obvious answers, written from the definitions. Each takes a frame of y, p, q, x, z, kind and w."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import stats
from sklearn import metrics as sk


def ratio(a, b):
    return a / b if b else None


def totals(d):
    return {"n": d.w.sum(), "events": d.w[d.y == 1].sum()}


def comparisons(d, score="p"):
    """The sign of each event's score less each non-event's, and the weight of that pair."""
    events, others = d[d.y == 1], d[d.y == 0]
    a, b = events[score].to_numpy()[:, None], others[score].to_numpy()[None, :]
    return (a > b).astype(int) - (a < b), np.outer(events.w, others.w)


def association(d):
    sign, weight = comparisons(d)
    c, dis, t = (float(weight[sign == s].sum()) for s in (1, -1, 0))
    pairs, n = c + dis + t, d.w.sum()
    return totals(d) | {
        "pairs": pairs,
        "concordant": c,
        "discordant": dis,
        "tied": t,
        "pct_concordant": 100 * c / pairs,
        "pct_discordant": 100 * dis / pairs,
        "pct_tied": 100 * t / pairs,
        "somers_d": (c - dis) / pairs,
        "gamma": ratio(c - dis, c + dis),
        "tau_a": (c - dis) / (n * (n - 1) / 2),
        **dict.fromkeys(["c", "c_min", "c_max"], (c + t / 2) / pairs),
    }


def auc(d):
    found = association(d)
    return totals(d) | {"auc": found["c"], "gini": found["somers_d"]}


def confusion(d, threshold=0.5):
    flagged = d.p >= threshold if threshold is not None else d.p != d.p
    tp, fp, fn, tn = (float(d.w[(flagged == f) & (d.y == y)].sum()) for f, y in [(1, 1), (1, 0), (0, 1), (0, 0)])
    return {
        "threshold": threshold,
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
        "accuracy": (tp + tn) / d.w.sum(),
        "sensitivity": tp / (tp + fn),
        "specificity": tn / (tn + fp),
        "precision": ratio(tp, tp + fp),
        "npv": ratio(tn, tn + fn),
        "f1": 2 * tp / (2 * tp + fp + fn),
        "mcc": ratio(tp * tn - fp * fn, math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
        "youden": tp / (tp + fn) - fp / (fp + tn),
        "flagged_rate": (tp + fp) / d.w.sum(),
    }


def thresholds(d):
    return [confusion(d, threshold) for threshold in sorted(set(d.p))]


def highest_best(d, merit):
    candidates = [row for row in [confusion(d, None), *reversed(thresholds(d))] if merit(row) is not None]
    if not candidates:
        return {"threshold": None, "tp": None}
    best = max(map(merit, candidates))
    return next(row for row in candidates if merit(row) > best - 1e-12)


def best_threshold(d):
    return highest_best(d, lambda row: row["youden"])


def ks(d):
    row = highest_best(d, lambda row: abs(row["youden"]))
    return {"ks": abs(row["youden"]), "threshold": row["threshold"]}


def roc(d):
    return [
        {
            "threshold": row["threshold"],
            "fpr": 1 - row["specificity"],
            "tpr": row["sensitivity"],
            "precision": row["precision"],
        }
        for row in [confusion(d, None), *reversed(thresholds(d))]
    ]


def average_precision(d):
    return {"average_precision": sk.average_precision_score(d.y, d.p, sample_weight=d.w)}


def counts(d):
    return [{"score": p, "label": y, "weight": w} for (p, y), w in d.groupby(["p", "y"]).w.sum().items()]


def log_likelihood(d, p):
    return float((d.w * stats.bernoulli.logpmf(d.y, p)).sum())


def likelihood(d, parameters=3):
    n = d.w.sum()
    ll, null = log_likelihood(d, d.p), log_likelihood(d, np.average(d.y, weights=d.w))
    cox_snell = 1 - math.exp(2 * (null - ll) / n)
    means = [np.average(d.p[d.y == y], weights=d.w[d.y == y]) for y in (0, 1)]
    return totals(d) | {
        "log_likelihood": ll,
        "null_log_likelihood": null,
        "deviance": -2 * ll,
        "log_loss": sk.log_loss(d.y, d.p, sample_weight=d.w),
        "brier": sk.brier_score_loss(d.y, d.p, sample_weight=d.w),
        "mcfadden_r2": 1 - ll / null,
        "cox_snell_r2": cox_snell,
        "nagelkerke_r2": cox_snell / (1 - math.exp(2 * null / n)),
        "tjur_r2": means[1] - means[0],
        "lr_chi2": 2 * (ll - null),
        "aic": 2 * parameters - 2 * ll,
        "bic": math.log(n) * parameters - 2 * ll,
        "df": parameters - 1,
        "p_value": stats.chi2.sf(2 * (ll - null), parameters - 1),
    }


def chi2_test(chi2, df):
    return {"chi2": float(chi2), "df": df, "p_value": stats.chi2.sf(chi2, df)}


def lr_test(d):
    return chi2_test(2 * (log_likelihood(d, d.p) - log_likelihood(d, d.q)), 2)


def metrics(d):
    fit = {name: value for name, value in likelihood(d).items() if name in ("log_loss", "brier", "mcfadden_r2")}
    return auc(d) | average_precision(d) | fit | {"ks": ks(d)["ks"], "event_rate": np.average(d.y, weights=d.w)}


def bin_starts(x, w, bins):
    """The smallest value of each bin, by the rule as the docs word it."""
    sizes = pd.Series(np.asarray(w), index=np.asarray(x)).groupby(level=0).sum()
    if len(sizes) <= bins:
        return list(sizes.index)
    whole = all(weight == int(weight) for weight in w)
    n = sum(map(Fraction, sizes))
    tiles = [tile for tile, part in enumerate(np.array_split(np.arange(int(n)), bins)) for _ in part]
    starts, below, previous = [], 0, None
    for value, size in sizes.items():
        tile = tiles[int(below)] if whole else bins * below // n
        if tile != previous or size >= math.ceil(n / bins):
            starts.append(value)
        previous, below = tile, below + Fraction(size)
    return starts


def binned(d, name, bins=4, starts=None):
    """The rows of each bin by its number, with the missing bin, 0, last."""
    known = d[d[name].notna()]
    starts = starts or bin_starts(known[name], known.w, bins)
    found = dict(list(known.groupby(np.searchsorted(starts[1:], known[name], side="right") + 1)))
    return found | ({0: d[d[name].isna()]} if len(known) < len(d) else {})


def evidence(a, b, all_a, all_b):
    added = 0.5 if a == 0 or b == 0 else 0
    share_a, share_b = (a + added) / all_a, (b + added) / all_b
    woe = math.log(share_a / share_b)
    if (a == 0 and woe > 0) or (b == 0 and woe < 0):
        woe = 0.0
    return woe, (share_a - share_b) * woe, bool(added)


def woe(d, name="x", bins=4):
    found = []
    for number, part in binned(d, name, bins).items():
        a, b = part.w[part.y == 1].sum(), part.w[part.y == 0].sum()
        weight, iv, smoothed = evidence(a, b, d.w[d.y == 1].sum(), d.w[d.y == 0].sum())
        found.append(
            {
                "bin": number,
                "n": a + b,
                "events": a,
                "non_events": b,
                "event_rate": a / (a + b),
                "woe": weight,
                "iv": iv,
                "smoothed": smoothed,
            }
        )
    return found


def iv(d, name="x", bins=4):
    found = woe(d, name, bins)
    return totals(d) | {
        "iv": sum(row["iv"] for row in found),
        "n_bins": len(found),
        "n_smoothed": sum(row["smoothed"] for row in found),
    }


def edges(d):
    known = d[d.x.notna()]
    return {"edges": bin_starts(known.x, known.w, 4)[1:]}


def screen(d):
    found = []
    for name in ("x", "z", "kind"):
        table = pd.DataFrame(woe(d, name))
        cells = pd.concat([table.assign(y=1, w=table.events), table.assign(y=0, w=table.non_events)], ignore_index=True)
        value = table.iv.sum()
        found.append(
            {
                "feature": name,
                "iv": value,
                "iv_excess": value - (len(table) - 1) * (1 / table.events.sum() + 1 / table.non_events.sum()),
                "p_value": stats.chi2_contingency(table[["events", "non_events"]], correction=False).pvalue,
                "gini": auc(cells.assign(p=cells.woe))["gini"],
                "ks": ks(cells.assign(p=cells.woe))["ks"],
                "rank_gini": None if name == "kind" else auc(cells[cells.bin > 0].assign(p=cells.bin))["gini"],
                "n_bins": len(table),
                "missing_rate": d.w[d[name].isna()].sum() / d.w.sum(),
            }
        )
    return sorted(found, key=lambda row: -row["iv_excess"])


def gains(d):
    found = []
    for number, part in enumerate(reversed(binned(d, "p").values()), 1):
        so_far, rate = confusion(d, part.p.min()), np.average(part.y, weights=part.w)
        found.append(
            totals(part)
            | {
                "bin": number,
                "event_rate": rate,
                "lift": rate / np.average(d.y, weights=d.w),
                "cumulative_share": so_far["flagged_rate"],
                "cumulative_capture": so_far["sensitivity"],
                "cumulative_lift": so_far["sensitivity"] / so_far["flagged_rate"],
                "ks": abs(so_far["youden"]),
            }
        )
    return found


def psi_bins(d, base):
    starts = bin_starts(base.x.dropna(), base.w[base.x.notna()], 4)
    old, new = (
        {number: part.w.sum() for number, part in binned(side, "x", starts=starts).items()} for side in (base, d)
    )
    return [
        {"bin": number, "n_reference": old.get(number, 0), "n_current": new.get(number, 0)}
        | {"psi": evidence(new.get(number, 0), old.get(number, 0), d.w.sum(), base.w.sum())[1]}
        for number in old | new
    ]


def psi(d, base):
    found = psi_bins(d, base)
    value, old, new = sum(row["psi"] for row in found), base.w.sum(), d.w.sum()
    return {
        "psi": value,
        "n_reference": old,
        "n_current": new,
        "p_value": stats.chi2.sf(value / (1 / old + 1 / new), len(found) - 1),
    }


def delong(d, *scores):
    """The AUC of one score, or the difference of two, and its standard error."""
    wins = [(comparisons(d, score)[0] + 1) / 2 for score in scores]
    matrix = wins[0] - wins[1] if len(wins) == 2 else wins[0]
    variance = 0
    for axis, own, other in [(1, d.w[d.y == 1], d.w[d.y == 0]), (0, d.w[d.y == 0], d.w[d.y == 1])]:
        placements = np.average(matrix, axis=axis, weights=other)
        mean = np.average(placements, weights=own)
        variance += (own * (placements - mean) ** 2).sum() / (own.sum() - 1) / own.sum()
    return mean, math.sqrt(variance)


def auc_interval(d):
    mean, error = delong(d, "p")
    lower, upper = np.clip(stats.norm.interval(0.95, mean, error), 0, 1)
    return {
        "auc": mean,
        "std_error": error,
        "lower": lower,
        "upper": upper,
        "p_value": stats.norm.cdf(mean, 0.8, error),
    }


def auc_compare(d):
    mean, error = delong(d, "p", "q")
    lower, upper = stats.norm.interval(0.95, mean, error)
    return {
        "auc_a": delong(d, "p")[0],
        "auc_b": delong(d, "q")[0],
        "difference": mean,
        "std_error": error,
        "lower": lower,
        "upper": upper,
        "z": mean / error,
        "p_value": 2 * stats.norm.sf(abs(mean / error)),
    }


def calibration(d):
    found = []
    for part in binned(d, "p").values():
        n, events = totals(part).values()
        lower, upper = stats.beta.interval(0.95, events + 0.5, n - events + 0.5)
        expected = (part.w * part.p).sum()
        found.append(
            totals(part)
            | {
                "expected": expected,
                "mean_score": expected / n,
                "event_rate": events / n,
                "rate_lower": lower,
                "rate_upper": upper,
            }
        )
    return found


def hosmer_lemeshow(d):
    table = pd.DataFrame(calibration(d))
    chi2 = stats.chisquare(
        [*table.events, *(table.n - table.events)], [*table.expected, *(table.n - table.expected)]
    ).statistic
    return {
        "chi2": chi2,
        "n_bins": len(table),
        "p_value_fitted": stats.chi2.sf(chi2, len(table) - 2),
        "p_value_holdout": stats.chi2.sf(chi2, len(table)),
    }


def fit(d, design, **options):
    model = sm.GLM(d.y, design.astype(float), family=sm.families.Binomial(), freq_weights=d.w, **options)
    return model.fit(method="newton", tol=1e-13)


def calibration_test(d):
    table, log_odds = pd.DataFrame(calibration(d)), np.log(d.p / (1 - d.p))
    z = (d.w * (d.y - d.p) * (1 - 2 * d.p)).sum() / math.sqrt((d.w * (1 - 2 * d.p) ** 2 * d.p * (1 - d.p)).sum())
    return {
        "observed_expected": table.events.sum() / table.expected.sum(),
        "intercept": fit(d, pd.DataFrame({"one": 1}, index=d.index), offset=log_odds).params.iloc[0],
        "slope": fit(d, sm.add_constant(log_odds)).params.iloc[1],
        "ece": (table.events - table.expected).abs().sum() / table.n.sum(),
        "spiegelhalter_z": z,
        "p_value": 2 * stats.norm.sf(abs(z)),
    }


def grade_test(d):
    found = []
    for grade, part in d.groupby("kind"):
        (n, events), mean = totals(part).values(), np.average(part.p, weights=part.w)
        binomial = stats.binom.sf(events - 1, n, mean) if n == int(n) else stats.beta.cdf(mean, events, n - events + 1)
        found.append(
            totals(part)
            | {
                "grade": grade,
                "mean_score": mean,
                "jeffreys_p": stats.beta.cdf(mean, events + 0.5, n - events + 0.5),
                "binomial_p": binomial,
            }
        )
    return found


def design(d):
    """The model of z and kind."""
    return pd.concat(
        [d[["z"]].assign(intercept=1)[["intercept", "z"]], pd.get_dummies(d.kind, "kind", "=", drop_first=True)], axis=1
    ).astype(float)


def regression(d):
    model = fit(d, design(d))
    ends = np.exp(model.conf_int())
    found = [
        {
            "term": term,
            "estimate": estimate,
            "std_error": model.bse[term],
            "z": model.tvalues[term],
            "wald_chi2": model.tvalues[term] ** 2,
            "p_value": model.pvalues[term],
            "odds_ratio": math.exp(estimate),
            "odds_ratio_lower": ends[0][term],
            "odds_ratio_upper": ends[1][term],
            "converged": True,
        }
        for term, estimate in model.params.items()
    ]
    return [*found[:2], {"term": f"kind={d.kind.min()}", "estimate": 0.0, "std_error": None}, *found[2:]]


def wald(model, terms):
    beta = model.params[terms]
    return chi2_test(beta @ np.linalg.solve(model.cov_params().loc[terms, terms], beta), len(terms))


def score(d, x, p, df):
    gradient = x.T @ (d.w * (d.y - p))
    return chi2_test(gradient @ np.linalg.solve((x.T * (d.w * p * (1 - p))) @ x, gradient), df)


def tests(d):
    x = design(d)
    full, null, df = fit(d, x), fit(d, x[["intercept"]]), x.shape[1] - 1
    return [
        {"test": "likelihood_ratio"} | chi2_test(2 * (full.llf - null.llf), df),
        {"test": "wald"} | wald(full, list(x.columns[1:])),
        {"test": "score"} | score(d, x, null.fittedvalues, df),
    ]


def effect_tests(d):
    model = fit(d, design(d))
    return [{"feature": "z"} | wald(model, ["z"]), {"feature": "kind"} | wald(model, list(model.params.index[2:]))]


def score_test(d):
    x = design(d)
    return [{"candidate": "kind"} | score(d, x, fit(d, x[["intercept", "z"]]).fittedvalues, x.shape[1] - 2)]


def wald_test(d):
    return {name: value for name, value in tests(d)[1].items() if name != "test"}
