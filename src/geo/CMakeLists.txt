hamlet_layer(geo IN hamlet_gdal USES tiles LINKS GDAL::GDAL)
# Some of its files still include headers of later layers.
target_include_directories(hamlet_layer_geo PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
