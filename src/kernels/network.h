/* A convolutional network in 8-bit integers, whose results are the same on every device.
 *
 * Its input is red, green, blue and 255 for each pixel, or four zeros where nothing is seen. Tensor
 * 0 is that input with each 4 x 4 pixels folded into 64 channels, and layer i makes tensor i + 1:
 *
 *     sum = bias + weights * (the input's neighbourhood) + add_weight * (the added tensor)
 *     result = clamp(sum * multiplier >> 32, 0, 255)
 *
 * No tensor is padded. Each is computed over as wide a margin as later layers read, so a result
 * does not depend on the patch that it is in. */
#ifndef HAMLET_KERNELS_NETWORK_H
#define HAMLET_KERNELS_NETWORK_H

#include "base/region.h"
#include "kernels/device.h"

HM_BEGIN_C

enum {
    HM_NETWORK_FOLD = 4,
    HM_NETWORK_CELL = 16, /* input pixels along the side of what one record describes */
    HM_NETWORK_MAX_STRIDE = 32,
    HM_NETWORK_MAX_LAYERS = 48,
    HM_NETWORK_MAX_CHANNELS = 256,
    HM_NETWORK_MAX_WEIGHT = 63, /* so that AVX2's sums of two products cannot saturate */
    HM_NETWORK_MAX_FEATURES = 256,
    HM_NETWORK_MAX_HALO = 512,
    /* A tensor is stored as planes of this many channels, each plane dense and row-major. */
    HM_PLANE_CHANNELS = 32,
    HM_INPUT_PLANES = 2,
    HM_NO_TENSOR = -1
};

typedef struct hm_network_layer {
    int input;       /* an earlier tensor */
    int add;         /* another, of the result's stride or twice it; or HM_NO_TENSOR */
    int size;        /* of the neighbourhood: 1 or 3 */
    int stride;      /* 1 or 2 */
    int8_t *weights; /* by result channel, row, column and input channel */
    int32_t *biases, *multipliers, *add_weights;
} hm_network_layer;

typedef struct hm_tensor_shape {
    int channels;
    int stride; /* in input pixels */
} hm_tensor_shape;

/* The last tensor has stride 4. Its first 16 channels are the first four of these, for each of
 * 2 x 2 places, and its next 4 are the cloud of those places. */
typedef enum hm_network_output {
    HM_OUTPUT_NEAR = 0,    /* within 4 m of a building */
    HM_OUTPUT_ROOF = 1,    /* a roof */
    HM_OUTPUT_CORE = 2,    /* a roof, away from its own walls */
    HM_OUTPUT_DENSITY = 3, /* buildings for each square metre */
    HM_OUTPUT_CLOUD = 4,   /* cloud hides the ground; it means nothing without cloud_threshold */
    HM_OUTPUTS = 5
} hm_network_output;

typedef struct hm_network {
    double pixel_size; /* of the input, in metres */
    double threshold;  /* a cell is settlement from this mean of `near` up */
    double roof_threshold, core_threshold;
    double density_scale;   /* the density at a logit of 0 */
    double density_gate;    /* buildings count only from this probability of `near` up */
    double cloud_threshold; /* ground is hidden from this probability up; 0 for no cloud output */

    int layer_count;
    hm_network_layer layers[HM_NETWORK_MAX_LAYERS];
    hm_tensor_shape tensors[HM_NETWORK_MAX_LAYERS + 1];
    int feature_tensor_count; /* tensors whose channels are offered as features of cells */
    int feature_tensors[HM_NETWORK_MAX_FEATURES / HM_PLANE_CHANNELS];
    char hash[65]; /* of the layers and the choice of features, in hex */

    /* A network that ONNX Runtime runs has this in place of layers. */
    struct hm_onnx_model *onnx;
    void (*free_onnx)(struct hm_onnx_model *onnx);

    int references;
} hm_network;

/* An empty network. Whoever fills it in gives its layers arrays from malloc(), which it frees. */
hm_network *hm_network_create(hm_error *error);

/* Networks are counted references; any thread may call. Releasing NULL does nothing. */
hm_network *hm_network_retain(hm_network *network);
void hm_network_release(hm_network *network);

int hm_network_feature_count(const hm_network *network);

/* How many weights a layer has for each of its results. */
static inline int hm_layer_depth(const hm_network *network, const hm_network_layer *layer)
{
    return layer->size * layer->size * network->tensors[layer->input].channels;
}

/* A record describes 16 x 16 input pixels, with an output for each 2 x 2 of them. */
enum { HM_RECORD_SIDE = 8 };
typedef struct hm_network_record {
    /* An output's logit is (code - 128) / 16, and minus infinity for code 0. */
    uint8_t codes[HM_OUTPUTS][HM_RECORD_SIDE][HM_RECORD_SIDE];
    uint8_t seen[HM_RECORD_SIDE]; /* bit x of row y: some input pixel of that output was seen */
    /* If features are asked for, each one's rounded mean follows, as a byte. */
} hm_network_record;

static inline size_t hm_network_record_size(const hm_network *network, bool with_features)
{
    return sizeof(hm_network_record) + (with_features ? hm_network_feature_count(network) : 0);
}

/* Where a tensor lies while one patch is computed. */
typedef struct hm_tensor_place {
    int x, y, width, height; /* in its own pixels, from the patch's corner */
    size_t offset;           /* in the working memory; tensor 0 is not there */
} hm_tensor_place;

/* How to compute columns x rows records. Their corner must lie on a multiple of every stride. */
typedef struct hm_network_layout {
    int columns, rows;
    bool with_features;
    hm_tensor_place places[HM_NETWORK_MAX_LAYERS + 1];
    size_t memory;                  /* tensors share it, where their lives do not overlap */
    const struct hm_joints *joints; /* NULL if the patch stands alone, as it must on a GPU */
} hm_network_layout;

hm_network_layout hm_lay_out_network(const hm_network *network, int columns, int rows,
                                     bool with_features);

/* Only the windows that the layers from `first` on read and make, for side x side records. */
hm_network_layout hm_lay_out_last_layers(const hm_network *network, int first, int side);

/* A patch need not compute its margin to the left or above if the patch there has computed it. It
 * then computes each tensor from `first` on, and is given the band from `given` up to that. Both
 * count the tensor's pixels from the patch's corner, and are the same along each axis. */
enum { HM_ACROSS, HM_DOWN, HM_AXES };
struct hm_tensor;
typedef struct hm_joints {
    bool joined[HM_AXES];
    int given[HM_NETWORK_MAX_LAYERS + 1], first[HM_NETWORK_MAX_LAYERS + 1];
    /* Called as each tensor has been computed, to fill in its bands. */
    bool (*exchange)(const struct hm_joints *self, int number, const struct hm_tensor *tensor,
                     hm_error *error);
} hm_joints;

/* Finds the bands, and narrows the layout along the axes that are joined. */
void hm_join_layout(const hm_network *network, hm_network_layout *layout, hm_joints *joints);

/* The bytes that tensor 0 is folded from. What lies outside the region, or is invalid, is unseen.
 */
typedef struct hm_network_input {
    const hm_region *pixels;
    hm_window window; /* of the whole tensor, so its sides are whole folds */
    bool colour;      /* the first planes are red, green and blue; else the first stands for all */
} hm_network_input;

/* The window that a patch needs, if its corner is at pixel x, y. */
static inline hm_window hm_input_window(const hm_network_layout *layout, int64_t x, int64_t y)
{
    const hm_tensor_place *place = &layout->places[0];
    const hm_window window = {x + place->x * HM_NETWORK_FOLD, y + place->y * HM_NETWORK_FOLD,
                              place->width * HM_NETWORK_FOLD, place->height * HM_NETWORK_FOLD};
    return window;
}

/* A network as a back end holds it. Lanes of its device share it. */
typedef struct hm_network_plan hm_network_plan;

typedef struct hm_network_kernels {
    /* The network must outlive the plan. Any thread may free it, holding no lane. */
    hm_network_plan *(*plan)(hm_lane *lane, const hm_network *network, hm_error *error);
    void (*free_plan)(hm_network_plan *plan);

    /* Writes the records in raster order. */
    bool (*run)(hm_lane *lane, const hm_network_plan *plan, const hm_network_layout *layout,
                const hm_network_input *input, uint8_t *records, hm_error *error);
} hm_network_kernels;

HM_END_C
#endif
