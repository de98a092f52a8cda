# find_package(Hamlet) gives the target Hamlet::Hamlet, which brings GDAL with it.

include(CMakeFindDependencyMacro)
find_package(GDAL CONFIG QUIET)
if(NOT GDAL_FOUND)
  find_dependency(GDAL MODULE)
endif()

if(NOT TARGET Hamlet::Hamlet)
  include(${CMAKE_CURRENT_LIST_DIR}/HamletTargets.cmake)
  target_link_libraries(Hamlet::Hamlet INTERFACE GDAL::GDAL)
endif()
