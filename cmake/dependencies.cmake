find_package(OpenMP REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(IMAGE_FORMATS REQUIRED IMPORTED_TARGET zlib libzip libpng)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET openblas)
find_library(LAPACKE_LIBRARY lapacke REQUIRED)
# GSL::gsl would also link gslcblas, whose slow routines can take the place of OpenBLAS's.
find_library(GSL_LIBRARY gsl REQUIRED)
# Part of glibc, but conda has its own.
find_package(Iconv REQUIRED)
