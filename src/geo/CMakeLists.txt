hamlet_layer(geo IN hamlet_gdal USES tiles LINKS GDAL::GDAL)
