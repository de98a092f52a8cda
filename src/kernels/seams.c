/* A piece is a tile's component that reaches the tile's edge. Pieces that touch form a tree, whose
 * root holds the first pixel. All the other components of one row of one tile, and its roots, get
 * consecutive labels, so it is enough to know where each such row starts counting. */
#include "kernels/seams.h"

#include <stdlib.h>
#include <string.h>

#include "base/window.h"

/* Pieces are listed from 1, tile after tile and then by label. So of two that begin in one row,
 * the one listed first is further left. */
typedef struct piece {
    uint32_t label; /* in its tile */
    uint32_t y;     /* of its first pixel, in the raster */
    uint32_t parent;
    uint32_t name; /* its label in the raster */
} piece;

/* One row of pixels of one tile. */
typedef struct line {
    uint32_t begun;  /* as in the tile's border */
    uint32_t before; /* components of the raster that begin earlier; while adding, merged pieces */
} line;

/* Which of 64 labels are pieces, and the place in the list of the first that is. */
typedef struct piece_index {
    uint64_t bits;
    uint32_t first;
} piece_index;

struct hm_seams {
    int64_t width, height, columns, tiles, added;
    int tile_side, reach;  /* a pixel touches those up to `reach` aside across a seam */
    line *lines;           /* `height` for each column of tiles */
    uint32_t *first_piece; /* of each tile; one more entry ends the last */
    piece *pieces;
    size_t capacity;
    int64_t settled_rows, count; /* rows of tiles, and the components that begin in them */

    /* While adding: the pieces along the seams that are still open. 0 is the background. */
    uint32_t *above, *below, *left;
    piece_index *index;
};

static hm_window tile_window(const hm_seams *seams, int64_t tile)
{
    const int side = seams->tile_side;
    return hm_window_intersect(
        (hm_window){tile % seams->columns * side, tile / seams->columns * side, side, side},
        (hm_window){0, 0, seams->width, seams->height});
}

static line *line_at(const hm_seams *seams, int64_t tile, int64_t y)
{
    return &seams->lines[tile % seams->columns * seams->height + y];
}

/* How many of the tile's components begin above a row. */
static uint32_t begun_above(const hm_seams *seams, int64_t tile, int64_t y)
{
    return y % seams->tile_side ? line_at(seams, tile, y - 1)->begun : 0;
}

hm_seams *hm_seams_create(int64_t width, int64_t height, int tile_side, int connectivity,
                          hm_error *error)
{
    hm_seams *seams = hm_allocate(1, sizeof *seams, error);
    if (!seams)
        return NULL;
    const int64_t columns = hm_divide_up(width, tile_side);
    *seams = (hm_seams){.width = width,
                        .height = height,
                        .columns = columns,
                        .tiles = columns * hm_divide_up(height, tile_side),
                        .tile_side = tile_side,
                        .reach = connectivity == 8};
    const int64_t seam = height > tile_side ? width : 0;
    const int64_t most_labels = (int64_t)tile_side * tile_side / 2 + 1;
    if ((seams->lines = hm_allocate(columns * height, sizeof(line), error)) &&
        (seams->first_piece = hm_allocate(seams->tiles + 1, sizeof(uint32_t), error)) &&
        (seams->above = hm_allocate(seam, sizeof(uint32_t), error)) &&
        (seams->below = hm_allocate(seam, sizeof(uint32_t), error)) &&
        (seams->left = hm_allocate(tile_side, sizeof(uint32_t), error)) &&
        (seams->index = hm_allocate(most_labels / 64 + 1, sizeof(piece_index), error))) {
        seams->first_piece[0] = 1;
        return seams;
    }
    hm_seams_free(seams);
    return NULL;
}

static void close_seams(hm_seams *seams)
{
    free(seams->above);
    free(seams->below);
    free(seams->left);
    free(seams->index);
    seams->above = seams->below = seams->left = NULL;
    seams->index = NULL;
}

void hm_seams_free(hm_seams *seams)
{
    if (!seams)
        return;
    close_seams(seams);
    free(seams->lines);
    free(seams->first_piece);
    free(seams->pieces);
    free(seams);
}

static bool reserve_pieces(hm_seams *seams, size_t count, hm_error *error)
{
    if (count <= seams->capacity)
        return true;
    piece *grown = count <= UINT32_MAX ? realloc(seams->pieces, 2 * count * sizeof *grown) : NULL;
    if (!grown)
        return hm_fail(error,
                       "out of memory: %zu components reach the edges of tiles; label the raster "
                       "in parts",
                       count);
    seams->pieces = grown;
    seams->capacity = 2 * count;
    return true;
}

/* Lists the labels that occur in the first `edges` entries of a border. */
static void list_pieces(hm_seams *seams, hm_window window, const uint32_t *border, int edges)
{
    const int64_t tile = seams->added;
    const size_t bitsets = line_at(seams, tile, window.y + window.height - 1)->begun / 64 + 1;
    memset(seams->index, 0, bitsets * sizeof *seams->index);
    for (int i = 0; i < edges; i++)
        seams->index[border[i] / 64].bits |= (uint64_t)(border[i] != 0) << border[i] % 64;

    uint32_t next = seams->first_piece[tile], y = window.y;
    const line *row = line_at(seams, tile, y);
    for (size_t bitset = 0; bitset < bitsets; bitset++) {
        seams->index[bitset].first = next;
        for (uint64_t bits = seams->index[bitset].bits; bits; bits &= bits - 1, next++) {
            const uint32_t label = 64 * bitset + __builtin_ctzll(bits);
            for (; row->begun < label; row++)
                y++;
            seams->pieces[next] = (piece){label, y, next, 0};
        }
    }
    seams->first_piece[tile + 1] = next;
}

static uint32_t piece_of(const hm_seams *seams, uint32_t label)
{
    const piece_index *index = &seams->index[label / 64];
    return label ? index->first + __builtin_popcountll(index->bits << (63 - label % 64)) - 1 : 0;
}

static uint32_t find(piece *pieces, uint32_t at)
{
    while (pieces[at].parent != at)
        at = pieces[at].parent = pieces[pieces[at].parent].parent;
    return at;
}

static void unite(piece *pieces, uint32_t a, uint32_t b)
{
    a = find(pieces, a);
    b = find(pieces, b);
    if (pieces[a].y != pieces[b].y ? pieces[a].y < pieces[b].y : a < b)
        pieces[b].parent = a;
    else
        pieces[a].parent = b;
}

/* Joins the labels along an edge to the pieces across the seam, where the edge starts at `start`.
 */
static void join(hm_seams *seams, const uint32_t *edge, int64_t length, const uint32_t *across,
                 int64_t start, int64_t across_length)
{
    uint32_t last_label = 0, last_across = 0;
    for (int64_t i = 0; i < length; i++) {
        const int64_t last = hm_min(start + i + seams->reach, across_length - 1);
        for (int64_t at = hm_max(start + i - seams->reach, 0); edge[i] && at <= last; at++) {
            if (!across[at] || (edge[i] == last_label && across[at] == last_across))
                continue;
            last_label = edge[i];
            last_across = across[at];
            unite(seams->pieces, piece_of(seams, last_label), last_across);
        }
    }
}

static void open_seam(const hm_seams *seams, const uint32_t *edge, int64_t length, uint32_t *seam)
{
    for (int64_t i = 0; i < length; i++)
        seam[i] = piece_of(seams, edge[i]);
}

/* These two take the tiles [first, end), which are one row. */
static void count_lines(hm_seams *seams, int64_t first, int64_t end)
{
    for (int64_t tile = first; tile < end; tile++)
        for (uint32_t i = seams->first_piece[tile]; i < seams->first_piece[tile + 1]; i++)
            line_at(seams, tile, seams->pieces[i].y)->before += seams->pieces[i].parent != i;

    const hm_window w = tile_window(seams, first);
    int64_t count = seams->count;
    for (int64_t y = w.y; y < w.y + w.height; y++)
        for (int64_t column = 0; column < seams->columns; column++) {
            line *row = &seams->lines[column * seams->height + y];
            const uint32_t merged = row->before;
            row->before = (uint32_t)count;
            count += row->begun - (y == w.y ? 0 : row[-1].begun) - merged;
        }
    seams->count = count;
}

static void name_pieces(hm_seams *seams, int64_t first_tile, int64_t end_tile)
{
    piece *pieces = seams->pieces;
    for (int64_t tile = first_tile; tile < end_tile; tile++) {
        const uint32_t first = seams->first_piece[tile];
        uint32_t merged = 0; /* so far in this row */
        for (uint32_t i = first; i < seams->first_piece[tile + 1]; i++) {
            const uint32_t y = pieces[i].y;
            if (i > first && pieces[i - 1].y != y)
                merged = 0;
            pieces[i].name = line_at(seams, tile, y)->before + pieces[i].label -
                             begun_above(seams, tile, y) - merged;
            merged += pieces[i].parent != i;
        }
    }
    for (uint32_t i = seams->first_piece[first_tile]; i < seams->first_piece[end_tile]; i++)
        pieces[i].name = pieces[find(pieces, i)].name;
}

/* After a row of tiles: how many rows lie above all the components that go on below it. */
static int64_t count_closed_rows(hm_seams *seams)
{
    int64_t y = seams->added / seams->columns * seams->tile_side;
    for (int64_t x = 0; seams->added < seams->tiles && x < seams->width; x++)
        if (seams->below[x])
            y = hm_min(y, seams->pieces[find(seams->pieces, seams->below[x])].y);
    return y / seams->tile_side;
}

static void settle_rows(hm_seams *seams)
{
    for (const int64_t closed = count_closed_rows(seams); seams->settled_rows < closed;) {
        const int64_t first = seams->settled_rows++ * seams->columns;
        count_lines(seams, first, first + seams->columns);
        name_pieces(seams, first, first + seams->columns);
    }
}

bool hm_seams_add(hm_seams *seams, const uint32_t *border, hm_error *error)
{
    const hm_window w = tile_window(seams, seams->added);
    const hm_border_layout layout = hm_border_layout_for(w.width, w.height);
    if (!reserve_pieces(seams, (size_t)seams->first_piece[seams->added] + layout.begun, error))
        return false;
    line *lines = line_at(seams, seams->added, w.y);
    for (int y = 0; y < w.height; y++)
        lines[y].begun = border[layout.begun + y];
    list_pieces(seams, w, border, layout.begun);

    if (w.x == 0) {
        uint32_t *filled = seams->below;
        seams->below = seams->above;
        seams->above = filled;
    } else {
        join(seams, border + layout.left, w.height, seams->left, 0, w.height);
    }
    if (w.y > 0)
        join(seams, border + layout.top, w.width, seams->above, w.x, seams->width);
    open_seam(seams, border + layout.right, w.height, seams->left);
    if (w.y + w.height < seams->height)
        open_seam(seams, border + layout.bottom, w.width, seams->below + w.x);

    if (++seams->added % seams->columns == 0)
        settle_rows(seams);
    if (seams->added < seams->tiles)
        return true;
    close_seams(seams);
    return seams->count <= HM_MAX_COMPONENTS ||
           hm_fail(error,
                   "there are %lld components, and labels end at %d: label the raster in parts, or "
                   "sieve out its specks first",
                   (long long)seams->count, HM_MAX_COMPONENTS);
}

int64_t hm_seams_settled_rows(const hm_seams *seams)
{
    return seams->settled_rows;
}

uint32_t hm_seams_count(const hm_seams *seams)
{
    return (uint32_t)seams->count;
}

bool hm_seams_rename(const hm_seams *seams, int64_t column, int64_t row, hm_renaming *renaming,
                     hm_error *error)
{
    const int64_t tile = row * seams->columns + column;
    const hm_window w = tile_window(seams, tile);
    const line *lines = line_at(seams, tile, w.y);
    const uint32_t count = lines[w.height - 1].begun;
    uint32_t *names = hm_allocate((size_t)count + 1, sizeof *names, error);
    if (!names)
        return false;
    for (uint32_t i = seams->first_piece[tile]; i < seams->first_piece[tile + 1]; i++)
        if (seams->pieces[i].parent != i)
            names[seams->pieces[i].label] = seams->pieces[i].name;
    for (uint32_t y = 0, label = 1; y < w.height; y++)
        for (uint32_t name = lines[y].before; label <= lines[y].begun; label++)
            if (!names[label])
                names[label] = ++name;
    *renaming = (hm_renaming){names, count};
    return true;
}
