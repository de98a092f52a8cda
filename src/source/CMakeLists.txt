hamlet_layer(source IN hamlet_gdal USES geo)
