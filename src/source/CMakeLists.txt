hamlet_layer(source IN hamlet_gdal USES geo LINKS JsonC)
# Some of its files still include headers of later layers.
target_include_directories(hamlet_layer_source PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
