hamlet_layer(products IN hamlet_gdal USES formats)

# Hamlet reads no floating-point flags, and this lets loops with comparisons be vectorised.
set_source_files_properties(network/input.c PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
