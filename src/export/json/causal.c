#include "export/json/causal.h"

#include "analysis/causal/ranking.h"
#include "export/json/values.h"

static json_t *curve_of(const struct candidate_fit *fit)
{
    json_t *curve = json_array();

    vec_each (point, &fit->curve)
        json_array_append_new(
            curve, OBJECT({"speedup", real(point->speedup)}, {"gain", real(point->gain.value)},
                          {"low", real(point->gain.low)}, {"high", real(point->gain.high)},
                          {"experiments", count(point->trials)}));
    return curve;
}

static json_t *candidate_row(const struct ranked_candidate *row)
{
    const struct causal_candidate *code = row->code;
    const struct candidate_fit *fit = row->fit;
    char *name = causal_candidate_name(code);
    json_t *object = OBJECT(
        {"name", string(name)},
        {"kind", string(code->kind == CANDIDATE_LINE ? "line" : "function")},
        {"function", known_string(code->function)}, {"file", known_string(code->file)},
        {"line", code->line ? count(code->line) : json_null()},
        {"module", known_string(basename(code->module))}, {"gain", real(fit->gain.value)},
        {"low", real(fit->gain.low)}, {"high", real(fit->gain.high)}, {"slope", real(fit->slope)},
        {"knee", real(fit->knee)}, {"phase_share", real(fit->phase_share)},
        {"experiments", count(fit->trials)}, {"disturbed", count(fit->disturbed)},
        {"samples", count(row->samples)}, {"curve", curve_of(fit)});

    free(name);
    return object;
}

static json_t *point_row(const struct ranking *ranking)
{
    static const char *const verdicts[] = {[VERDICT_NO_BASELINE] = "no_baseline",
                                           [VERDICT_TOO_FEW] = "too_few",
                                           [VERDICT_NO_GAIN] = "no_gain",
                                           [VERDICT_SETTLED] = "settled"};
    const struct causal_fit *fit = &ranking->fit;
    json_t *candidates = json_array();

    vec_each (row, &ranking->ranked)
        json_array_append_new(candidates, candidate_row(row));
    return OBJECT(
        {"name", string(ranking->point->name)},
        {"kind", string(causal_point_kind_name(ranking->point))},
        {"verdict", string(verdicts[ranking->verdict])}, {"more_s", real(ranking->more_s)},
        {"more_runs", isfinite(ranking->more_runs)
                          ? count((uint64_t)fmin(ranking->more_runs, UINT32_MAX))
                          : json_null()},
        {"experiments", count(ranking->experiments)}, {"baselines", count(fit->baselines)},
        {"disturbed_baselines", count(fit->disturbed_baselines)},
        {"baseline_s", real(fit->baseline_ns / NS_PER_S)}, {"noise", real(fit->noise)},
        {"sample_s", real(ranking->sample_ns / NS_PER_S)}, {"speedup", real(fit->speedup)},
        {"untested", count(ranking->untested)}, {"candidates", candidates});
}

json_t *json_of_causal(const struct run *run)
{
    const struct experiments *all = run->experiments;
    uint64_t experiments = 0;

    if (!all)
        return json_null();

    ranking_vec rankings = rankings_of(all);
    json_t *points = json_array();
    vec_each (ranking, &rankings)
        json_array_append_new(points, point_row(ranking));
    rankings_free(&rankings);
    vec_each (causal, &all->runs)
        experiments += causal->experiments.count;
    return OBJECT({"runs", count(all->folders)}, {"experiments", count(experiments)},
                  {"paused_s", seconds(experiments_own_delay_ns(all))}, {"points", points});
}
