hamlet_layer(tiles IN hamlet_kernels USES cpu cuda)
