cmake_minimum_required(VERSION 3.22)
project(MapTown C)

find_package(Hamlet REQUIRED)
add_executable(map_town map_town.c)
target_link_libraries(map_town PRIVATE Hamlet::Hamlet)
