pkg_check_modules(ARCHIVES REQUIRED IMPORTED_TARGET libzip snappy libisal)

tamis_library(formats
  SOURCES
    checkpoint.cpp elements.cpp layout.cpp pickle.cpp safetensors.cpp safetensors_header.cpp sorted_table.cpp
    tf_bundle.cpp torch_file.cpp torch_storages.cpp torch_writer.cpp
  PUBLIC tamis_tensor
  PRIVATE PkgConfig::ARCHIVES)
