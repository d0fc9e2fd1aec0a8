# Each folder tests the folder of its name under src/, or what its name says, and labels its tests
# with that name.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_library(CMOCKA_LIBRARY cmocka REQUIRED)

# What the tests labelled "concurrent" need.
add_custom_target(concurrent-tests)
add_dependencies(concurrent-tests framewright-program framewright-static)

function(fw_register_test name)
  cmake_parse_arguments(arg "" "" "COMMAND;LABELS" ${ARGN})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  add_test(NAME ${folder}/${name} COMMAND ${arg_COMMAND})
  list(GET arg_COMMAND 0 program)
  if(concurrent IN_LIST arg_LABELS AND TARGET ${program})
    add_dependencies(concurrent-tests ${program})
  endif()
  set(environment
    FW_PROGRAM=$<TARGET_FILE:framewright-program> FW_BUILD=${PROJECT_BINARY_DIR}
    FW_LIBDIR=${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR} FW_SANITIZE=${FRAMEWRIGHT_SANITIZE}
    PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support PYTHONDONTWRITEBYTECODE=1 DEBUGINFOD_URLS=)
  set_tests_properties(${folder}/${name} PROPERTIES
    LABELS "${folder};${arg_LABELS}" TIMEOUT 400 ENVIRONMENT "${environment}")
endfunction()

# fw_add_test_program(NAME) builds NAME.c, a helper of a test that may use internal names.
function(fw_add_test_program name)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE framewright-internal)
endfunction()

# fw_add_c_test(NAME [SOURCES file...] [LINKS target...] [LABELS label...]) builds NAME_test.c, a
# cmocka program that may use internal names, as the target NAME_test. Labels that CI uses:
#   concurrent    it also runs under TSan
#   slow          only `make test-all` runs it
#   unsanitized   it cannot run on a sanitized build; say why beside it
function(fw_add_c_test name)
  cmake_parse_arguments(arg "" "" "SOURCES;LINKS;LABELS" ${ARGN})
  add_executable(${name}_test ${name}_test.c ${arg_SOURCES})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE ${arg_LINKS} framewright-internal ${CMOCKA_LIBRARY})
  fw_register_test(${name} COMMAND ${name}_test LABELS ${arg_LABELS})
endfunction()

# fw_add_python_test(NAME [LABELS label...]) runs NAME_test.py, a unittest program.
function(fw_add_python_test name)
  fw_register_test(${name}
    COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py -v ${ARGN})
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
foreach(folder examples fuzz)
  add_subdirectory(${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/${folder})
endforeach()
