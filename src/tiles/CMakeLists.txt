hamlet_layer(tiles IN hamlet_gdal USES cpu cuda LINKS GDAL::GDAL)
# Some of its files still include headers of later layers.
target_include_directories(hamlet_layer_tiles PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
