/* hamlet psrm: one vector of PSRM counts for each image.
 *
 * Images are taken a batch at a time, each on a thread of the pool, and written in order. Threads
 * that have no image of their own count the parts of the others'. */
#include "products/psrm/counts.h"

#include <limits.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <cpl_string.h>

#include "api/command.h"
#include "formats/feature_file.h"
#include "formats/output.h"
#include "geo/gdal_error.h"
#include "products/open.h"
#include "products/table.h"
#include "tiles/pool.h"
#include "tiles/scan.h"

enum { BATCH = 256, TICKS_PER_IMAGE = 1 << 20 };

typedef struct settings {
    const char *output;
} settings;

typedef struct extractor {
    char **images, **given; /* the options, but for the product */
    int image_count;
    bool on_one_thread;
    hm_options options;
    const hm_feature_format *format;
    hm_psrm_counter *counter;
    const hm_progress *progress;
    atomic_llong ticks;

    int first; /* the image that starts the batch */
    hm_bytes rows[BATCH];
    bool invalid[BATCH];
} extractor;

typedef struct tally {
    extractor *extractor;
    const hm_stage *parts;
    int64_t parts_done;
    double *counts;
} tally;

/* As a product of no type, so that an image may be a recipe. */
static hm_product *open_image(const extractor *self, int64_t index, hm_selection *selection,
                              hm_error *error)
{
    hm_product *image =
        hm_product_of_recipe(&(hm_recipe){self->images[index], self->given, NULL}, error);
    if (!image || hm_psrm_select(image->source, &self->options, selection, error))
        return image;
    hm_product_close(image);
    return NULL;
}

static bool for_each_image(extractor *self, int count, hm_loop_body *body, hm_error *error)
{
    if (!self->on_one_thread)
        return hm_parallel_for(count, body, self, error);
    for (int i = 0; i < count; i++)
        if (!body(self, i, error))
            return false;
    return true;
}

static bool check_image(void *context, int64_t index, hm_error *error)
{
    hm_selection selection;
    hm_product *image = open_image(context, index, &selection, error);
    const bool ok = image != NULL;
    hm_product_close(image);
    return ok && hm_keep_going(error);
}

static bool add_part(void *context, const hm_view *tile, hm_error *error)
{
    tally *self = context;
    const double *counts = (const double *)tile->data;
    for (size_t i = 0; i < tile->item_size / sizeof *counts; i++)
        self->counts[i] += counts[i];

    /* The bar stops short of its end, which is for when the file is written. */
    const int64_t parts = hm_window_area(hm_stage_extent(self->parts));
    const int64_t before = TICKS_PER_IMAGE * self->parts_done++ / parts;
    const int64_t gained = TICKS_PER_IMAGE * self->parts_done / parts - before;
    const int64_t ticks = atomic_fetch_add(&self->extractor->ticks, gained) + gained;
    const double all_ticks = (double)TICKS_PER_IMAGE * self->extractor->image_count + 1;
    return hm_report_progress(self->extractor->progress, (double)ticks / all_ticks, error);
}

static bool count_image(void *context, int64_t place, hm_error *error)
{
    extractor *self = context;
    const int features = HM_PSRM_FEATURES * self->options.projections;
    hm_selection selection;
    hm_product *image = open_image(self, self->first + place, &selection, error);
    if (!image || !hm_product_start_source(image, NULL, error)) {
        hm_product_close(image);
        return false;
    }
    hm_stage *parts = hm_psrm_part_stage(hm_pixel_stage(image->source, &selection, error),
                                         &selection, &self->options, self->counter, error);
    tally sum = {self, parts, 0, parts ? hm_allocate(features, sizeof(double), error) : NULL};
    const bool ok = sum.counts &&
                    hm_scan(parts, hm_stage_extent(parts), add_part, &sum, NULL, error) &&
                    self->format->row(self->images[self->first + place], sum.counts, features,
                                      &self->rows[place], error);
    self->invalid[place] = ok && isnan(sum.counts[0]);
    free(sum.counts);
    hm_stage_release(parts);
    hm_product_close(image);
    return ok;
}

static bool append(VSILFILE *file, const char *path, hm_bytes bytes, hm_error *error)
{
    return VSIFWriteL(bytes.data, 1, bytes.size, file) == bytes.size ||
           hm_fail(error, "could not write %s: is the disk full?", path);
}

static bool write_batch(extractor *self, VSILFILE *file, const char *path, hm_error *error)
{
    const int count = hm_min(BATCH, self->image_count - self->first);
    bool ok = for_each_image(self, count, count_image, error);
    for (int place = 0; place < count; place++) {
        ok = ok && append(file, path, self->rows[place], error);
        if (ok && self->invalid[place])
            hm_warn_caller("%s has nodata or transparent pixels, so its features are NaN; "
                           "--nodata none takes them as they are",
                           self->images[self->first + place]);
        free(self->rows[place].data);
        self->rows[place].data = NULL;
    }
    return ok;
}

static bool write_features(extractor *self, const hm_output *output, const char *path,
                           hm_error *error)
{
    VSILFILE *file = VSIFOpenL(hm_output_path(output), "wb");
    if (!file)
        return hm_fail_gdal(error, "could not create %s", path);
    hm_bytes header = {0};
    bool ok = self->format->header(self->image_count, self->options.projections, &header, error) &&
              append(file, path, header, error);
    free(header.data);
    for (self->first = 0; ok && self->first < self->image_count; self->first += BATCH)
        ok = write_batch(self, file, path, error);
    if (VSIFCloseL(file) != 0 && ok)
        return hm_fail(error, "could not write %s: is the disk full?", path);
    return ok;
}

static bool run(void *context, hm_call *call, hm_error *error)
{
    const char *path = ((const settings *)context)->output;
    extractor self = {.images = call->operands,
                      .image_count = call->operand_count,
                      .on_one_thread = call->has_open_rasters,
                      .format = hm_feature_format_of(path, error),
                      .progress = call->progress};
    call->options = CSLInsertString(call->options, 0, "product=psrm");
    self.given = call->options + 1;
    if (!self.format || !hm_parse_options((const char *const *)call->options, &self.options, error))
        return false;
    self.options.psrm_size = INT_MAX; /* each image is one square */

    /* An image that would be refused is found before the long work, not hours into it. */
    hm_output *output = hm_add_output(call, path, error);
    if (!output || !for_each_image(&self, self.image_count, check_image, error))
        return false;
    hm_device *device = hm_choose_device(self.options.device, HM_PREFER_GPU, error);
    self.counter = device ? hm_psrm_counter_create(device, &self.options, error) : NULL;
    const bool ok = self.counter && write_features(&self, output, path, error) &&
                    hm_report_progress(self.progress, 1, error);
    hm_psrm_counter_release(self.counter);
    hm_json_add_text(call->result, "output", path);
    hm_json_add_integer(call->result, "images", self.image_count);
    hm_json_add_integer(call->result, "features", HM_PSRM_FEATURES * self.options.projections);
    return ok;
}

static const hm_flag flags[] = {
    {"output", HM_FLAG_OUTPUT, offsetof(settings, output), "FILE",
     "a .npy or .csv file; - is CSV on standard output", 0, 0},
    {0},
};
static const char *const without[] = {"product", "psrm_size", NULL};
const hm_command hm_psrm_command = {
    .name = "psrm",
    .summary = "compute the projection spatial rich model of images",
    .usage = "IMAGE [IMAGE ...] -o features.npy",
    .description =
        "Writes the projected spatial rich features of each image as one row of counts,\n"
        "234 for each projection, in the order in which the images are named.\n"
        "8-bit grey is taken as it is, and 8-bit colour as\n"
        "(299 R + 587 G + 114 B + 500) / 1000. Other types need --range.",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .flags = flags,
    .settings_size = sizeof(settings),
    .products = "psrm",
    .without = without,
    .writes = true,
    .run = run,
};
