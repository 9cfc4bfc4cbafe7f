add_library(tamis_api STATIC cluster.cpp decoder.cpp engine.cpp judging.cpp model.cpp reader.cpp runtime.cpp self_test.cpp tokenizer.cpp train.cpp)
# What links this sees include/ and nothing of src/.
target_include_directories(tamis_api PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(tamis_api PRIVATE tamis_compress tamis_convert tamis_hub)
target_compile_definitions(tamis_api PRIVATE TAMIS_VERSION="${PROJECT_VERSION}")
