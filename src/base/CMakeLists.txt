hamlet_layer(base IN hamlet_kernels)
