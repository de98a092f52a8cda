hamlet_layer(kernels IN hamlet_kernels USES base)
