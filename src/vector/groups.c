/* Union-find with counted references: each run of the last few rows holds its group, and a group
 * that has been joined to another holds that one. A root that nothing holds is finished. */
#include "vector/groups.h"

#include <stdlib.h>
#include <string.h>

typedef struct group {
    struct group *parent;
    int64_t references, size;
    double area;
    hm_runs runs;
} group;

typedef struct member {
    int64_t x, end;
    group *group;
} member;

typedef struct recent_row {
    member *members;
    size_t count;
} recent_row;

struct hm_grouper {
    int64_t depth, rows_added;
    double most_area;
    hm_group_sink *sink;
    void *context;
    recent_row rows[]; /* a ring of depth + 1 */
};

hm_grouper *hm_grouper_create(int64_t depth, double most_area, hm_group_sink *sink, void *context,
                              hm_error *error)
{
    hm_grouper *grouper =
        hm_allocate(1, sizeof *grouper + (size_t)(depth + 1) * sizeof(recent_row), error);
    if (grouper)
        *grouper = (hm_grouper){depth, 0, most_area, sink, context};
    return grouper;
}

static void forget_runs(group *g)
{
    free(g->runs.items);
    g->runs = (hm_runs){0};
}

static group *root_of(group *g)
{
    while (g->parent)
        g = g->parent;
    return g;
}

static bool add_runs(const hm_grouper *grouper, group *root, const hm_run *runs, size_t count,
                     double area, hm_error *error)
{
    root->area += area;
    if (root->area <= grouper->most_area)
        return hm_runs_add(&root->runs, runs, count, error);
    forget_runs(root);
    return true;
}

/* Gives a member that has no group yet its first. */
static bool enter(const hm_grouper *grouper, member *m, const hm_run *run, group *root,
                  hm_error *error)
{
    m->group = root;
    root->references++;
    root->size++;
    return add_runs(grouper, root, run, 1, run->area, error);
}

/* The smaller always goes under the larger, so paths stay short. */
static bool join(const hm_grouper *grouper, group *a, group *b, hm_error *error)
{
    if (a == b)
        return true;
    group *root = a->size >= b->size ? a : b, *child = root == a ? b : a;
    child->parent = root;
    root->references++;
    root->size += child->size;
    const bool ok =
        add_runs(grouper, root, child->runs.items, child->runs.count, child->area, error);
    forget_runs(child);
    return ok;
}

static bool retire(const hm_grouper *grouper, recent_row *row, bool ok, hm_error *error)
{
    for (size_t i = 0; i < row->count; i++) {
        for (group *g = row->members[i].group, *parent; g && --g->references == 0; g = parent) {
            parent = g->parent;
            if (ok && !parent && g->area <= grouper->most_area)
                ok = grouper->sink(grouper->context, &g->runs, g->area, error);
            forget_runs(g);
            free(g);
        }
    }
    free(row->members);
    *row = (recent_row){0};
    return ok;
}

static bool fill_row(recent_row *row, const hm_runs *runs, hm_error *error)
{
    row->members = hm_allocate(runs->count, sizeof *row->members, error);
    for (const hm_run *run = runs->items; row->members && row->count < runs->count; run++)
        row->members[row->count++] = (member){run->x, run->end, NULL};
    return row->members != NULL;
}

/* Most runs go on from one above, and need no group of their own. */
static bool begin_groups(const hm_grouper *grouper, const recent_row *row, const hm_run *runs,
                         hm_error *error)
{
    for (size_t i = 0; i < row->count; i++) {
        if (row->members[i].group)
            continue;
        group *g = hm_allocate(1, sizeof *g, error);
        if (!g || !enter(grouper, &row->members[i], &runs[i], g, error))
            return false;
    }
    return true;
}

static bool join_rows(const hm_grouper *grouper, const recent_row *row, const hm_run *runs,
                      const recent_row *above, hm_reach reach, hm_error *error)
{
    size_t first = 0;
    for (size_t i = 0; reach.least <= reach.most && i < row->count; i++) {
        member *m = &row->members[i];
        while (first < above->count && above->members[first].end <= m->x - reach.most)
            first++;
        for (size_t j = first; j < above->count && above->members[j].x < m->end - reach.least;
             j++) {
            group *met = root_of(above->members[j].group);
            if (!(m->group ? join(grouper, met, root_of(m->group), error)
                           : enter(grouper, m, &runs[i], met, error)))
                return false;
            first = j; /* those before it are joined to it, so the next run can start here */
        }
    }
    return true;
}

static recent_row *row_above(hm_grouper *grouper, int64_t rows)
{
    const int64_t length = grouper->depth + 1;
    return &grouper->rows[(grouper->rows_added + length - rows) % length];
}

bool hm_grouper_add_row(hm_grouper *grouper, const hm_runs *row, const hm_reach *reach,
                        hm_error *error)
{
    recent_row *latest = row_above(grouper, 0);
    bool ok = retire(grouper, latest, true, error) && fill_row(latest, row, error);
    for (int64_t n = 1; ok && row->count && n <= grouper->depth; n++)
        ok = join_rows(grouper, latest, row->items, row_above(grouper, n), reach[n], error);
    ok = ok && begin_groups(grouper, latest, row->items, error) &&
         join_rows(grouper, latest, row->items, latest, reach[0], error);
    grouper->rows_added++;
    return ok;
}

bool hm_grouper_end(hm_grouper *grouper, bool ok, hm_error *error)
{
    for (int64_t n = grouper ? grouper->depth + 1 : 0; n > 0; n--)
        ok = retire(grouper, row_above(grouper, n), ok, error);
    free(grouper);
    return ok;
}
