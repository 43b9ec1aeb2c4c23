add_executable(heat heat.c)
target_link_libraries(heat PRIVATE sonde_api Threads::Threads m)
