hamlet_layer(vector USES learn)
# Some of its files still include headers of later layers.
target_include_directories(hamlet_layer_vector PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
