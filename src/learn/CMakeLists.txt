hamlet_layer(learn USES products)
# Some of its files still include headers of later layers.
target_include_directories(hamlet_layer_learn PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
