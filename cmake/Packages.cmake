# What `make package` makes.
set(CPACK_PACKAGE_NAME framewright)
set(CPACK_PACKAGE_CONTACT "The Framewright maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "toolkit for the stack frames of language runtimes")
set(CPACK_PACKAGE_DESCRIPTION "An unwinder, a symbolizer, a profiler, crash reports and deoptimization
for programs that generate code, with a WebAssembly engine as their client.")

# Nothing is stripped: profiles and crash reports name Framewright's own frames too.
set(CPACK_GENERATOR DEB)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/triggers)
file(WRITE ${PROJECT_BINARY_DIR}/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libc6-dbg, libdebuginfod1, linux-perf")

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME framewright-${PROJECT_VERSION})
set(CPACK_VERBATIM_VARIABLES ON)
# All but what the project consists of.
file(GLOB entries RELATIVE ${PROJECT_SOURCE_DIR} *)
list(FILTER entries EXCLUDE REGEX
  "^(\\.c.*|\\.gitignore|bench|cmake|docs|examples|fuzz|include|scripts|src|tests|CHANGELOG.md|CMakeLists.txt|LICENSE|Makefile|README.md)$")
list(TRANSFORM entries PREPEND ${PROJECT_SOURCE_DIR}/)
list(APPEND entries ${PROJECT_BINARY_DIR})
list(TRANSFORM entries REPLACE "[][+.*()^$?|]" "\\\\\\0")
list(TRANSFORM entries REPLACE "(.+)" "^\\1(/|$)")
set(CPACK_SOURCE_IGNORE_FILES ${entries} __pycache__)
include(CPack)
