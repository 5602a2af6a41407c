"""Published figures on public data. The data is not ours to ship: see `reference` in conftest.py."""

import math

import pytest
import statsmodels.formula.api as smf
from support import check, column, dicts, one, printed, put, rows

import duckdb_logit as dl

BANK = [
    "credit_score",
    "male",
    "tenure",
    "balance",
    "products_number",
    "credit_card",
    "active_member",
    "estimated_salary",
    "age",
]


def figures(**values):
    return {name: printed(value) for name, value in values.items()}


def sas(*values):
    """SAS stops iterating early."""
    return [pytest.approx(value, rel=2e-4) for value in values]


def score(con, source, frame, table, label, features, name="scored"):
    """Adds a column of probabilities, fitted by statsmodels or in SQL."""
    if source == "statsmodels":
        put(
            con,
            name,
            **frame,
            probability=smf.logit(f"{label} ~ {' + '.join(features)}", frame).fit(disp=False).predict(),
        )
    else:
        con.execute(f"CREATE TEMP TABLE {name}_model AS FROM logit_regression('{table}', {label}, {features})")
        con.execute(f"CREATE TEMP TABLE {name} AS FROM logit_predictions('{table}', '{name}_model', {features})")


@pytest.fixture
def bank(con, reference):
    frame = reference("bank_churn")
    con.execute("CREATE TEMP TABLE bank AS SELECT *, gender = 'Male' AS male FROM bank_churn")
    return frame.assign(male=(frame.gender == "Male") * 1)


@pytest.mark.parametrize("source", ["statsmodels", "sql"])
def test_hsb2_scores(con, reference, source):
    score(con, source, reference("hsb2"), "hsb2", "honcomp", ["female", "read", "science"])
    check(
        one(con, "FROM logit_association('scored', honcomp, probability, binwidth := 0.002)"),
        figures(pct_concordant="85.6", pct_discordant="14.2", pct_tied="0.2", pairs="7791")
        | figures(somers_d="0.714", gamma="0.715", tau_a="0.279", c="0.857"),
    )
    exact = {"concordant": 6670, "discordant": 1110, "tied": 11, "c": printed("0.856822")}
    check(one(con, "FROM logit_association('scored', honcomp, probability)"), exact)
    wanted = figures(lr_chi2="71.0525", aic="168.236", bic="181.430", cox_snell_r2="0.299", nagelkerke_r2="0.436")
    check(one(con, "FROM logit_likelihood('scored', honcomp, probability, parameters := 4)"), wanted)
    check(
        one(con, "FROM logit_hosmer_lemeshow('scored', honcomp, probability)"),
        figures(chi2="4.4998", p_value_fitted="0.8095"),
    )


def test_hsb2_model(con, reference):
    reference("hsb2")
    call = "('hsb2', honcomp, ['female', 'read', 'science'])"
    found = rows(con, f"FROM logit_regression{call}")
    published = zip(["-12.7772", "1.4825", "0.1035", "0.0948"], ["1.9759", "0.4474", "0.0258", "0.0305"], strict=True)
    check(found, [figures(estimate=estimate, std_error=error) for estimate, error in published])
    check(found[1], figures(odds_ratio="4.404", odds_ratio_lower="1.832", odds_ratio_upper="10.584"))
    assert column(con, f"FROM logit_tests{call}", "chi2") == sas(71.0525, 39.8751, 58.6092)


@pytest.mark.parametrize("source", ["statsmodels", "sql"])
def test_bank_scores(con, bank, source):
    score(con, source, bank, "bank", "churn", BANK)
    call = "('scored', churn, probability"
    found = one(con, f"FROM logit_likelihood{call}, parameters := 10)")
    check(found, figures(log_loss="0.435323", lr_chi2="1403", df="9", mcfadden_r2="0.14"))
    assert -found["null_log_likelihood"] / found["n"] == printed("0.505489")
    check(one(con, f"FROM logit_best_threshold{call})"), figures(threshold="0.22"))
    check(
        one(con, f"FROM logit_confusion{call}, threshold := (SELECT avg(churn) FROM scored))"),
        figures(threshold="0.2037", tp="1387", fp="2477", fn="650", tn="5486", precision="0.3590", npv="0.8941"),
    )
    check(one(con, f"FROM logit_metrics{call})"), figures(ks="0.3809128", auc="0.7555556"))


@pytest.mark.slow
def test_bank_model(con, bank):
    z = ["-14.40", "-2.35", "-10.06", "-1.59", "10.96", "-0.78", "-0.49", "-18.86", "1.06", "28.56"]
    assert column(con, f"FROM logit_regression('bank', churn, {BANK})", "z") == list(map(printed, z))
    assert column(con, f"FROM logit_tests('bank', churn, {BANK})", "chi2") == list(
        map(printed, ["1403", "1133.8029", "1359.1718"])
    )
    for_age = list(map(printed, ["890.0299", "815.7420", "952.4144"]))
    assert column(con, f"FROM logit_tests('bank', churn, {BANK}, restrict := ['age'])", "chi2") == for_age

    score(con, "sql", bank, "bank", "churn", BANK, "whole")
    score(con, "sql", bank, "bank", "churn", BANK[:-1], "part")
    con.execute(
        "CREATE TEMP TABLE t AS SELECT w.*, p.probability AS without FROM whole w JOIN part p USING (customer_id)"
    )
    outside = [
        "lr_test('t', churn, without, probability, 1)",
        f"wald_test('t', churn, 'whole_model', {BANK}, restrict := ['age'])",
        f"score_test('t', churn, without, {BANK[:-1]}, ['age'])",
    ]
    assert [one(con, f"FROM logit_{call}")["chi2"] for call in outside] == for_age
    check(one(con, "FROM logit_auc_compare('t', churn, probability, without)"), figures(auc_b="0.6605360", z="17.6914"))


@pytest.mark.usefixtures("bank")
def test_bank_information_values(con):
    wanted = [
        ("products_number", "0.9865843", 4),
        ("age", "0.78313568", 10),
        ("country", "0.16841897", 3),
        ("balance", "0.11293113", 8),
    ]
    found = rows(con, "FROM logit_screen('bank', churn, ['age', 'balance', 'products_number', 'country'])")
    check(found, [{"feature": name, "iv": printed(iv), "n_bins": bins} for name, iv, bins in wanted])
    for name, iv, bins in wanted:
        check(one(con, f"FROM logit_iv('bank', churn, {name})"), {"iv": printed(iv), "n_bins": bins})


@pytest.mark.slow
def test_admissions(con, reference):
    reference("ucla_admit")
    call = "('ucla_admit', admit, ['gre', 'gpa', 'rank'], categorical := ['rank'], reference := {'rank': 4})"
    found = {row["term"]: row["estimate"] for row in rows(con, f"FROM logit_regression{call}")}
    check(found, figures(intercept="-5.5414", gre="0.00226", gpa="0.8040") | {"rank=1": sas(1.5514)[0], "rank=4": 0})
    assert column(con, f"FROM logit_tests{call}", "chi2") == sas(41.4590, 36.1390, 40.1603)
    assert column(con, f"FROM logit_effect_tests{call}", "chi2") == sas(4.2842, 5.8714, 20.8949)
    assert column(con, f"FROM logit_effect_tests{call}", "df") == [1, 1, 3]


def test_asah(con, reference):
    reference("asah")
    found = {
        name: one(con, f"FROM logit_auc_interval('asah', outcome = 'Poor', {name}, method := 'wald')")
        for name in ("wfns", "ndka", "s100b")
    }
    check(found["wfns"], {"auc": 0.823678861788618, "std_error": 0.00146991470882363**0.5}, 1e-13, 0)
    check(found["s100b"], {"std_error": 0.00266868245717244**0.5}, 1e-13, 0)
    check(found["ndka"], {"auc": 0.611957994579946, "lower": 0.501244999271703, "upper": 0.722670989888189}, 1e-13, 0)
    compared = one(con, "FROM logit_auc_compare('asah', outcome = 'Poor', wfns, s100b)")
    check(compared, {"z": 2.20898359144091, "p_value": 0.0271757822291882}, 1e-13, 0)


def test_german_credit(con, reference):
    reference("german_credit")
    for x, iv in [
        ("status_of_existing_checking_account", "0.66601150335"),
        ("credit_history", "0.29323354739"),
        ("housing", "0.08329343"),
        ("credit_amount, edges := [1400, 1800, 4000, 9200]", "0.1812204"),
    ]:
        check(one(con, f"FROM logit_iv('german_credit', bad, {x})"), figures(iv=iv))
    check(one(con, "FROM logit_woe('german_credit', bad, housing) WHERE bin_label = 'rent'"), figures(woe="0.4044452"))


@pytest.mark.parametrize(
    ("name", "label", "numeric", "categorical"),
    [
        ("neuralgia", "pain == 'No'", ["age", "duration"], ["treatment", "sex"]),
        ("lbw", "low == 1", ["age", "lwt", "smoke", "ptl", "ht", "ui"], ["race"]),
        ("birthwt", "low == 1", ["age", "lwt", "ftv"], ["race"]),
        ("delong_ovarian", "popind == 0", ["alb", "tp", "totscore"], []),
        ("german_credit", "bad == 1", ["duration_in_month", "credit_amount"], ["purpose", "housing", "job"]),
    ],
)
def test_other_data_against_statsmodels(con, reference, name, label, numeric, categorical):
    frame = reference(name)
    formula = "y ~ " + " + ".join(numeric + [f"C({c})" for c in categorical])
    model = smf.logit(formula, frame.assign(y=frame.eval(label) * 1)).fit(disp=False, tol=1e-13)
    found = rows(
        con, f"FROM logit_regression('{name}', {label}, {categorical + numeric}, categorical := {categorical})"
    )
    wanted = [{"estimate": b, "std_error": e} for b, e in zip(model.params, model.bse, strict=True)]
    check([row for row in found if row["std_error"]], wanted, rel=1e-7, abs=0)


def test_events_in_trials_as_weights(con, reference):
    frame = reference("ingots")
    con.execute("CREATE TEMP VIEW t AS SELECT heat, soak, unnest([1, 0]) AS y, unnest([r, n - r]) AS w FROM ingots")
    repeated = con.sql("SELECT *, unnest(range(w)) AS copy FROM t").df()
    assert len(repeated) == frame.n.sum()
    model = smf.logit("y ~ heat + soak", repeated).fit(disp=False, tol=1e-13)
    wanted = [{"estimate": b, "std_error": e} for b, e in zip(model.params, model.bse, strict=True)]
    check(
        rows(con, "FROM logit_regression('t', y, ['heat', 'soak'], weight := w, weight_type := 'frequency')"),
        wanted,
        rel=1e-7,
        abs=0,
    )


def test_petersen_clustered_by_firm(con, reference):
    frame = reference("petersen")
    in_sql = rows(con, "FROM logit_regression('petersen', event, ['x'], cluster := firm)")
    for found in (in_sql, dicts(dl.regression(frame, "event", ["x"], cluster="firm"))):
        assert [row["std_error"] ** 2 for row in found] == [printed("0.00358954"), printed("0.00275766")]


def test_apistrat_under_sampling_weights(con, reference):
    frame, features = reference("apistrat"), ["ell", "meals", "mobility"]
    sql, options = "weight := pw, weight_type := 'sampling'", {"weight": "pw", "weight_type": "sampling"}
    wanted = [("0.8358365", "0.4670797"), ("-0.0024896", "0.0134141"), ("-0.0031524", "0.0094113")]
    wanted = [figures(estimate=a, std_error=b) for a, b in [*wanted, ("0.0608968", "0.0326979")]]
    check(rows(con, f"FROM logit_regression('apistrat', sch_wide, {features}, {sql})"), wanted)
    check(dicts(dl.regression(frame, "sch_wide", features, **options)), wanted)
    wanted = [figures(auc="0.63857003", std_error="0.041551")]
    check(rows(con, f"FROM logit_auc_interval('apistrat', sch_wide, mobility, {sql})"), wanted)
    check(dicts(dl.auc_interval(frame, "sch_wide", "mobility", **options)), wanted)


@pytest.mark.parametrize(("kind", "variance"), [("sampling", "0.001469914708824"), ("frequency", "0.00092780")])
def test_asah_with_weighted_non_events(con, reference, kind, variance):
    reference("asah")
    weight = f"weight := if(outcome = 'Poor', 1, 10), weight_type := '{kind}'"
    assert one(con, f"FROM logit_auc_interval('asah', outcome = 'Poor', wfns, {weight})")["std_error"] ** 2 == printed(
        variance
    )


def test_endometrial_by_firth(reference):
    frame, features = reference("endometrial"), ["NV", "PI", "EH"]
    found = dicts(dl.firth(frame, "HG", features))
    wanted = [("3.77456", "1.48869"), ("2.92927", "1.55076"), ("-0.03475", "0.03958"), ("-2.60416", "0.77602")]
    check(found, [figures(estimate=estimate, std_error=error) for estimate, error in wanted])
    limits = [math.log(found[place][f"odds_ratio_{side}"]) for place in (1, 3) for side in ("lower", "upper")]
    assert limits == pytest.approx([0.6097244, 7.8546317, -4.3651832, -1.2327211], abs=1e-5)
    assert [row["p_value"] for row in found[1:3]] == [printed("0.00912367"), printed("0.387482")]
    ordinary = dicts(dl.regression(frame, "HG", features))
    assert [row["std_error"] is None for row in ordinary] == [False, True, False, False]
    assert "NV. Firth" in ordinary[0]["note"]


def test_ucla_profile_limits(reference):
    found = dl.profile_intervals(reference("ucla_admit"), "admit", ["gre", "gpa", "rank"], categorical=["rank"])
    limits = {row["term"]: [row["lower"], row["upper"]] for row in dicts(found)}
    wanted = {"intercept": [-6.2716202, -1.7925471], "gpa": [0.1602959, 1.4641427], "rank=4": [-2.4000265, -0.7535426]}
    assert [limits[term] for term in wanted] == [pytest.approx(ends, abs=1e-4) for ends in wanted.values()]


def test_lbw_with_an_offset(con, reference):
    frame = reference("lbw")
    wanted = [("1.1371423", "0.7641610"), ("-0.0406833", "0.0322743"), ("0.6738551", "0.3245984")]
    wanted = [figures(estimate=estimate, std_error=error) for estimate, error in wanted]
    check(rows(con, "FROM logit_regression('lbw', low, ['age', 'smoke'], log_odds_offset := -0.01 * lwt)"), wanted)
    check(dicts(dl.regression(frame, "low", ["age", "smoke"], log_odds_offset="-0.01 * lwt")), wanted)
