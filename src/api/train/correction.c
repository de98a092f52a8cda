#include "api/train/correction.h"

#include <cpl_string.h>

static void warn_of(const hm_named_labels *named, const hm_survey *survey, const char *fault)
{
    char list[1500] = "";
    const int shown = (int)hm_min(named->count, HM_MOST_NAMED);
    for (int i = 0; i < shown; i++) {
        const hm_mark *mark = &named->first[i];
        const char *file = survey->images[mark->image].labels;
        const bool last_of_file =
            i + 1 == shown || !EQUAL(file, survey->images[mark[1].image].labels);
        const char *label = mark->id >= 0 ? CPLSPrintf("feature %lld", (long long)mark->id)
                                          : CPLSPrintf("cell %d,%d", (int)mark->x, (int)mark->y);
        CPLStrlcat(list,
                   CPLSPrintf("%s%s%s%.200s", i ? ", " : "", label, last_of_file ? " of " : "",
                              last_of_file ? file : ""),
                   sizeof list);
    }
    if (named->count > 0)
        hm_warn_caller("%s: %s%s", fault, list,
                       named->count > shown
                           ? CPLSPrintf(", and %lld more", (long long)named->count - shown)
                           : "");
}

static double percent(int64_t part, int64_t whole)
{
    return 100.0 * (double)part / (double)hm_max(whole, 1);
}

static void print_correction(FILE *to, const hm_correction *c, const char *base_name)
{
    fprintf(
        to,
        "Corrected %s. Of %lld labelled cells, %lld were mapped as labelled, and now %lld are.\n",
        base_name, (long long)c->cells, (long long)c->met_before, (long long)c->met_after);
    if (c->undecided)
        fprintf(to,
                "%lld more lie in polygons of built-up land, where the model chooses the cells.\n",
                (long long)c->undecided);
    if (c->sampled)
        fprintf(to,
                "In a sample of %lld cells of the imagery, built-up land goes from %.1f%% to "
                "%.1f%%: %lld cells are added, and %lld removed.\n",
                (long long)c->sampled, percent(c->settled_before, c->sampled),
                percent(c->settled_before + c->added - c->removed, c->sampled), (long long)c->added,
                (long long)c->removed);
    if (isinf(c->strength))
        fprintf(to, "The labels justify no broad change%s.\n",
                c->units ? ", so only they and what looks very like them are mended" : "");
    if (c->no_hold_out)
        fprintf(to, "No hold-out: %s. For an accuracy, use hamlet sample and hamlet assess.\n",
                c->no_hold_out);
    else
        fprintf(
            to,
            "Hold-out: F1 of built-up land goes from %.3f to %.3f, on %lld cells that were held "
            "out a fifth at a time.\n",
            c->f1_before, c->f1_held_out, (long long)c->cells);
}

static void describe_named(json_object *object, const hm_named_labels *named)
{
    hm_json_add_integer(object, "count", named->count);
    json_object *first = hm_json_add_list(object, "first");
    for (int i = 0; i < hm_min(named->count, HM_MOST_NAMED); i++) {
        json_object *label = hm_json_append_object(first);
        hm_json_add_integer(label, "image", named->first[i].image);
        json_object_object_add(label, "feature",
                               named->first[i].id >= 0 ? json_object_new_int64(named->first[i].id)
                                                       : NULL);
        hm_json_add_integer(label, "column", (int)named->first[i].x);
        hm_json_add_integer(label, "row", (int)named->first[i].y);
    }
}

static void describe_correction(json_object *object, const hm_correction *c)
{
    hm_json_add_integer(object, "labelled_cells", c->cells);
    hm_json_add_integer(object, "as_labelled_before", c->met_before);
    hm_json_add_integer(object, "as_labelled_after", c->met_after);
    hm_json_add_number(object, "ridge_strength", c->strength);
    hm_json_add_integer(object, "exemplars", c->units);
    json_object *change = hm_json_add_object(object, "change");
    hm_json_add_integer(change, "cells", c->sampled);
    hm_json_add_integer(change, "settlement_before", c->settled_before);
    hm_json_add_integer(change, "added", c->added);
    hm_json_add_integer(change, "removed", c->removed);
    describe_named(hm_json_add_object(object, "contradicting"), &c->contradicting);
    describe_named(hm_json_add_object(object, "unmet"), &c->unmet);
    json_object *hold_out = c->no_hold_out ? NULL : json_object_new_object();
    if (hold_out) {
        hm_json_add_integer(hold_out, "cells", c->cells);
        hm_json_add_number(hold_out, "f1_before", c->f1_before);
        hm_json_add_number(hold_out, "f1", c->f1_held_out);
    }
    json_object_object_add(object, "hold_out", hold_out);
}

hm_model *hm_correct_and_tell(const hm_model *base, const char *base_name, hm_survey *survey,
                              hm_call *call, const hm_progress *progress, hm_error *error)
{
    hm_correction correction;
    hm_model *model = hm_correct(base, survey, &correction, progress, error);
    if (model) {
        warn_of(&correction.contradicting, survey,
                "these labels contradict what the model was sure of, so check them");
        warn_of(
            &correction.unmet, survey,
            "these labels look too much like land of another class, and are still not mapped as "
            "labelled");
        print_correction(call->report, &correction, base_name);
        hm_json_add_text(call->result, "from_hash", base->hash);
        describe_correction(call->result, &correction);
    }
    return model;
}
