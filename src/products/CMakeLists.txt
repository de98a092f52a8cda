hamlet_layer(products IN hamlet_gdal USES formats)
