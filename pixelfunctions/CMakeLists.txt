hamlet_layer(pixelfunctions IN hamlet_gdal USES products)
