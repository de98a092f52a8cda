# The decision trees in cuda/trees are generated, and a test checks that they are current.
add_executable(generate_trees cuda/trees/generate.c)

include(CTest)
if(BUILD_TESTING)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/trees)
  add_test(NAME generate_trees COMMAND generate_trees ${PROJECT_BINARY_DIR}/trees)
  set_tests_properties(generate_trees PROPERTIES FIXTURES_SETUP trees)
  foreach(tree sauf4 sauf bbdt drag)
    add_test(NAME ${tree}_is_current COMMAND ${CMAKE_COMMAND} -E compare_files
             ${PROJECT_BINARY_DIR}/trees/${tree}.inc ${PROJECT_SOURCE_DIR}/cuda/trees/${tree}.inc)
    set_tests_properties(${tree}_is_current PROPERTIES FIXTURES_REQUIRED trees)
  endforeach()
endif()
