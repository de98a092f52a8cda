#include "api/open.h"

#include <cpl_string.h>

#include "api/caller.h"
#include "api/input_names.h"
#include "formats/inputs.h"
#include "products/product.h"

GDALDatasetH hm_open(const HamletInput *source, CSLConstList options)
{
    hm_caller caller;
    hm_caller_begin(&caller, NULL, NULL);
    hm_error error;
    hm_input_names names = {0};
    hm_recipe recipe = {0};
    GDALDatasetH dataset = NULL;
    const bool named = hm_name_inputs(1, source, &names, &error);
    caller.titles = names.titles;
    if (named &&
        (names.operands || hm_fail_as(&error, HM_ERROR_ARGUMENT, "a source has no flag")) &&
        hm_recipe_of_arguments(names.operands[0], options, "settlement", &recipe, &error))
        dataset = hm_open_recipe(&recipe, &error);
    /* A command finds a map's probabilities by the name of its source, so that must last. */
    if (dataset && names.loans) {
        hm_product *product = GDALGetInternalHandle(dataset, HM_PRODUCT_HANDLE);
        product->loan = CPLStrdup(names.loans[0]);
        CSLDestroy(names.loans);
        names.loans = NULL;
    }
    hm_recipe_free(&recipe);
    hm_caller_end(&caller, dataset != NULL, &error);
    hm_input_names_free(&names);
    CSLDestroy(caller.warnings);
    return dataset;
}
